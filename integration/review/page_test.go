package review_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

const (
	cleanLine = `{"source":"clean.txt","value":{"name":"Ada","total":12345678901234567890.10,"lines":[],"paid":true},"cents":"0.2","key":""}` + "\n"

	doubtfulLine = `{"source":"doubtful.txt","value":{"name":"Zoë","total":91.50,"lines":[{"item":"Ink","price":7.00},{"item":"Pens","price":12.50}]},` +
		`"evidence":{"/lines/0/price":{"match":"exact"},"/lines/1/price":{"match":"close"},"/total":{"match":"none"}},` +
		`"review":["/total: not found in the source"],"cents":"0.3","key":""}` + "\n"

	failedLine = `{"source":"gone.txt","error":{"reason":"timeout","message":"it took too long"},"cents":null,"key":""}` + "\n"
)

func threeRecords(t *testing.T) *tab {
	f := newFolder(t)
	f.write("clean.txt", "Ada owes 12345678901234567890.10")
	f.write("doubtful.txt", "😀 Für Zoë\nInk 7.00\nPens 12.50\nPad 0.10\nTotal 19.50")
	f.write("results.jsonl", cleanLine+doubtfulLine+failedLine)
	contains(t, f.mustRun("terra review results.jsonl"), "3 records, 2 to review", "gone.txt is not shown")
	return f.browse()
}

func TestAPersonCorrectsByKeyboardAndLosesNothingOnAReload(t *testing.T) {
	t.Parallel()
	page := threeRecords(t)
	page.shows(".entry span:first-child", "doubtful.txt|gone.txt|clean.txt")
	page.shows("#reasons li", "Total: not found in the source")
	page.shows("#place", "“91.50” was not found in the document")
	testenv.Equal(t, "the first focus", page.focused(), "Total")

	page.press(kb.ArrowUp)
	page.shows("mark", "Zoë")
	page.press("typo", kb.Escape, kb.ArrowDown, "12.6")
	page.do(chromedp.Reload()) // in the middle of a value
	page.shows(".value:focus", "12.6")
	page.press(kb.End, "0")
	page.tabTo("Remove Lines 1")
	page.press(kb.Enter, kb.Enter, "Pad", kb.Enter, "0.10") // removing leaves the focus on Add
	page.press(kb.ArrowUp, kb.ArrowUp)
	page.shows("mark", "12.50")
	page.screenshot("text.png")
	page.accept()

	page.shows("#source", "gone.txt")
	page.shows("#sheets .note", "The document is not shown: its source cannot be found.")
	page.accept()
	contains(t, page.text("#message"), "has no values")
	page.press("Bo")
	page.tabTo("Paid")
	page.press("n")
	page.accept()
	page.accept()
	page.do(chromedp.Reload())
	page.shows("#counts", "3 of 3 checked")
	page.shows("#source", "clean.txt")
	page.press("x", kb.Escape)
	page.shows("#counts", "2 of 3 checked")
	page.accept()

	contains(t, page.save(),
		`{"source":"clean.txt","value":{"name":"Ada","total":12345678901234567890.10,"lines":[],"paid":true},"cents":"0.2","key":"","reviewed":"accepted"}`+"\n",
		`{"source":"doubtful.txt","value":{"name":"Zoë","total":12.60,"lines":[{"item":"Pens","price":12.50},{"item":"Pad","price":0.10}]},`+
			`"earlier":[{"value":{"name":"Zoë","total":91.50,"lines":[{"item":"Ink","price":7.00},{"item":"Pens","price":12.50}]},"cents":"0"}],`+
			`"evidence":{"/lines/0/price":{"match":"close"}},"cents":"0.3","key":"","reviewed":"corrected"}`+"\n",
		`{"source":"gone.txt","value":{"name":"Bo","paid":false},"cents":null,"key":"","reviewed":"corrected"}`+"\n")
	contains(t, page.folder.mustRun("terra export corrected.jsonl --each lines"), "doubtful.txt,Zoë,12.60,Pad,0.10,,corrected")
}

func TestWhatIsNotANumberIsNeverSaved(t *testing.T) {
	t.Parallel()
	page := threeRecords(t)
	page.press("1.234,50")
	page.accept()
	page.shows("#source", "doubtful.txt")
	contains(t, page.text("#message"), "Write a number")

	page.hold(chromedp.ModifierAlt, kb.ArrowDown)
	page.shows("#source", "gone.txt")
	page.hold(chromedp.ModifierCtrl, "s")
	contains(t, page.text("#message"), "Nothing was saved")
	page.shows(".value:focus", "1.234,50")

	page.tabTo("reset")
	page.press(kb.Enter)
	testenv.Equal(t, "the saved file", page.save(), cleanLine+doubtfulLine+failedLine)
}

func TestAPageThatCannotKeepTheWorkSaysSo(t *testing.T) {
	t.Parallel()
	page := threeRecords(t)
	page.shows(".alarm[hidden]", page.text("#no-storage"))
	page.eval(`Storage.prototype.setItem = () => { throw new DOMException("", "QuotaExceededError") }`)
	page.press("19.50")
	page.shows(".alarm[hidden]", "")
	contains(t, page.save(), `"total":19.50`)
}

func TestTheSchemaGuidesTheRepairOfARefusedAnswer(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("schema.json", `{"type":"object","properties":{"total":{"type":"number"},"due":{"type":["string","null"],"format":"date"},
		"code":{"type":"string"},"parts":{"type":"array","items":{"type":"object","properties":{"size":{"type":"integer"},
		"tags":{"type":"array","items":{"enum":["new","used"]}}}}}}}`)
	f.write("a.txt", "12.50")
	f.write("r.jsonl", `{"source":"a.txt","error":{"reason":"invalid_arguments","message":"no","value":{"total":"12.50","due":null,"parts":[]}}}`+"\n")
	f.mustRun("terra review r.jsonl --schema schema.json")
	page := f.browse()
	page.press(kb.ArrowDown, "2026-02-30")
	contains(t, page.text("#message"), "Write a date")
	page.press(kb.Backspace, kb.Backspace, "28", kb.Enter, "42", kb.Tab, kb.Enter, "7", kb.Tab, kb.Enter, "u")
	page.screenshot("nested.png")
	page.accept()
	contains(t, page.save(), `"value":{"total":12.50,"due":"2026-02-28","code":"42","parts":[{"size":7,"tags":["used"]}]},"earlier"`)
}

func TestWhatIsEmptiedOrLeftBlankFitsTheSchema(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("schema.json", `{"type":"object","required":["note"],"properties":{"tax":{"type":"number"},"note":{"type":["string","null"]},
		"term":{"anyOf":[{"type":"number"},{"const":"open"}]},"days":{"anyOf":[{"type":"number"},{"const":"open"}]},
		"lines":{"type":"array","items":{"type":"object","required":["n","vat","tags"],
		"properties":{"n":{"type":"number"},"vat":{"type":["number","null"]},"sku":{"type":"string"},"tags":{"type":"array"}}}}}}`)
	f.write("r.jsonl", `{"source":"a.txt","value":{"tax":7,"note":"x","term":"open","days":"open","lines":[]}}`+"\n")
	f.mustRun("terra review r.jsonl --schema schema.json")
	page := f.browse()
	page.press(kb.Backspace, kb.Enter, kb.Backspace, kb.Enter, kb.Enter, "30", kb.Tab, kb.Enter, "5")
	page.accept()
	contains(t, page.save(), `"value":{"note":null,"term":"open","days":30,"lines":[{"n":5,"vat":null,"tags":[]}]},"earlier"`)
}

func TestWorkGoesOnFromTheSavedFile(t *testing.T) {
	t.Parallel()
	page := threeRecords(t)
	correct := func(total string) string {
		page.press(total)
		saved := page.save()
		page.folder.mustRun("terra review corrected.jsonl")
		page.do(chromedp.Reload())
		page.shows(".value:focus", total)
		return saved
	}
	contains(t, correct("1"), `"reviewed":"corrected","review":["changed, but not yet accepted","/total: not found in the source"]`)
	page.shows("#counts", "0 of 3 checked")
	correct("2")
	correct("1") // the browser still has the change from 1 to 2
	page.accept()
	contains(t, page.save(), `"cents":"0"}],"evidence":{"/lines/0/price":{"match":"exact"},"/lines/1/price":{"match":"close"}},"reviewed":"corrected","cents":"0.3","key":""}`)
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	const markup = `x </script><!--<script></textarea><img src=x.png onerror="document.title='ran'"> &amp; {{.}}`
	quoted := string(testenv.Must(json.Marshal(markup)))
	f := newFolder(t)
	f.write("<b>.txt", "Note: "+markup)
	f.write("<i>.jsonl", fmt.Sprintf(`{"source":"<b>.txt","value":{%[1]s:%[1]s,"__proto__":1},"review":[%[1]s],"warnings":[%[1]s]}`+"\n", quoted))
	f.mustRun("terra review <i>.jsonl")
	page := f.browse()
	page.shows(".value", markup+"|1")
	page.shows("mark", markup)
	page.shows("#sheets .note", markup)
	page.shows("#source", "<b>.txt")
	page.shows("title", "<i>.jsonl · Terra review")
	testenv.Equal(t, "elements from the text", page.eval("document.querySelectorAll('img, b, i').length"), "0")

	page.accept()
	var saved struct{ Value map[string]any }
	testenv.Equal(t, "error", json.Unmarshal([]byte(page.save()), &saved), nil)
	testenv.Equal(t, "the value", fmt.Sprint(saved.Value), fmt.Sprint(map[string]any{markup: markup, "__proto__": 1}))
}

// inkUnderBox says whether the chosen box is in view, and covers dark pixels of its picture.
const inkUnderBox = `(async () => {
	const box = document.querySelector(".box.chosen").getBoundingClientRect();
	const image = document.querySelector(".sheet:has(.chosen) img");
	await image.decode();
	const sheet = image.getBoundingClientRect();
	const scale = image.naturalWidth / sheet.width;
	const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
	canvas.drawImage(image, 0, 0);
	const pixels = canvas.getImageData((box.x - sheet.x) * scale, (box.y - sheet.y) * scale, box.width * scale, box.height * scale);
	return box.top > 0 && box.bottom < innerHeight && box.width < 100 && pixels.data.some((level) => level < 100);
})()`

func TestAValueIsHighlightedOnItsPage(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	var pdf sample.PDF
	pdf.Page(sample.Lines("Order 4711")).Page(sample.Lines("Terms of sale")).Page("BT /F1 12 Tf 400 150 Td (Total 1.234,50) Tj ET")
	f.write("long.pdf", string(pdf.Bytes()))
	f.write("results.jsonl", `{"source":"long.pdf","value":{"order":4711,"total":1234.5}}`+"\n")
	f.mustRun("terra review results.jsonl --max-pictures 2")
	page := f.browse()
	testenv.Equal(t, "ink under the order", page.eval(inkUnderBox), "true")
	page.press(kb.ArrowDown)
	page.shows("#place", "Found: “1.234,50” · Page 3 of 3")
	testenv.Equal(t, "ink under the total", page.eval(inkUnderBox), "true")
	contains(t, page.text("pre.sheet"), "Terms of sale")
	page.do(chromedp.Click(chromedp.CSS(".box:not(.chosen)")))
	testenv.Equal(t, "the focus after a click on the page", page.focused(), "Order")
}

func TestAnAmountInQuotesMustBeANumber(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("schema.json", `{"type":"object","properties":{"total":{"type":"string","pattern":"^-?[0-9]+(\\.[0-9]+)?$"}}}`)
	f.write("r.jsonl", `{"source":"a.txt","value":{"total":"7.00"}}`+"\n")
	f.mustRun("terra review r.jsonl --schema schema.json")
	page := f.browse()
	page.press("12,50")
	contains(t, page.text("#message"), "Write a number")
	page.press(kb.Backspace, kb.Backspace, kb.Backspace, ".50")
	page.accept()
	contains(t, page.save(), `"value":{"total":"12.50"}`)
}
