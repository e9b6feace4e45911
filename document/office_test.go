package document_test

import (
	"strings"
	"testing"

	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func run(properties, text string) string {
	return "<r><rPr>" + properties + "</rPr><t>" + text + "</t></r>"
}

func paragraph(text string) string { return "<p>" + run("", text) + "</p>" }

func TestWord(t *testing.T) {
	t.Parallel()
	cell := func(properties, text string) string {
		return "<tc><tcPr>" + properties + "</tcPr>" + paragraph(text) + "</tc>"
	}
	item := func(list string) string {
		return `<p><pPr><numPr><numId val="` + list + `"/></numPr></pPr>` + run("", "x") + "</p>"
	}
	const white, span = `<color val="FFFFFF"/>`, `<gridSpan val="2"/>`
	parts := map[string]string{
		"styles": `<styles><style styleId="base"><rPr><vanish/></rPr></style><style styleId="secret"><basedOn val="base"/></style></styles>`,
		"numbering": `<numbering><abstractNum abstractNumId="0"><lvl><start val="4"/><numFmt val="upperRoman"/><lvlText val="§%1"/></lvl></abstractNum>
			<num numId="1"><abstractNumId val="0"/></num><num numId="2"><abstractNumId val="0"/><lvlOverride><startOverride val="1"/></lvlOverride></num></numbering>`,
		"sheet.xlsx": string(workbook(`<row><c><v>7</v></c></row>`, nil)),
		"logo.emf":   "\x01\x00\x00\x00",
	}
	for name, c := range map[string]struct{ body, want, warning string }{
		"a style hides text":       {"<p>" + run("", "a") + run(`<rStyle val="secret"/>`, "b") + run(`<rStyle val="secret"/><vanish val="0"/>`, "c") + "</p>", "ac", unseen},
		"tiny text is hidden":      {"<p>" + run("", "a") + run(`<sz val="2"/>`, "b") + "</p>", "a", unseen},
		"white on a shade is seen": {`<p><pPr><shd val="clear" fill="000080"/></pPr>` + run(white, "a") + "</p>", "a", ""},
		"white on a shape is read": {`<p><r><drawing><anchor behindDoc="1"/></drawing></r>` + run(white, "a") + "</p>", "a", "may stand behind"},
		"a deleted end joins":      {`<p><pPr><rPr><del/></rPr></pPr>` + run("", "1") + "</p>" + paragraph("2"), "12", ""},
		"moved text comes once":    {"<p><moveFrom>" + run("", "a") + "</moveFrom>" + run("", "b") + "<moveTo>" + run("", "a") + "</moveTo></p>", "ba", "tracked"},
		"a deleted row goes":       {"<tbl><tr><trPr><del/></trPr>" + cell("", "a") + "</tr><tr>" + cell("", "b|") + cell("", "c") + "</tr></tbl>", `| b\| | c |`, "tracked"},
		"a field gives its result": {`<p><r><instrText>REF total</instrText></r>` + run("", "5") + "</p>", "5", ""},
		"lists go on or restart":   {item("1") + item("1") + item("2") + item("2"), "§IV x\n§V x\n§I x\n§II x", ""},
		"a tab is an empty cell":   {"<p><r><tab/><t>Fee</t><tab/><t>5</t></r></p>", "\tFee\t5", ""},
		"a control is named":       {"<p><r><object><control/></object></r></p>", "[Control, not read]", "ActiveX"},
		"a raised digit is apart":  {"<p>" + run("", "1,250") + run(`<vertAlign val="superscript"/>`, "2") + "</p>", "1,250^2", ""},
		"a lifted digit is apart":  {"<p>" + run(`<position val="1"/>`, "19") + run(`<position val="6"/>`, "99") + "</p>", "19^99", ""},
		"blacked-out text goes":    {"<p>" + run(`<highlight val="yellow"/>`, "a") + run(`<highlight val="black"/>`, "b") + "</p>", "a", unseen},
		"a fraction is no number":  {"<p><oMath><f><num><t>1</t></num><den><t>2</t></den></f></oMath></p>", "(1)/(2)", ""},
		"a link is not followed":   {`<p><r><drawing><blipFill><blip r:link="linked"/></blipFill></drawing></r></p>`, "[Picture, not shown]", "not fetched"},
		"a drawing is named":       {`<p><r><pict><imagedata r:id="logo.emf"/></pict></r></p>`, "[Picture, not shown]", "a PDF of the file"},
		"forms show their state": {`<p><r><fldChar><ffData><checkBox><default val="0"/><checked/></checkBox></ffData></fldChar><sym font="Wingdings" char="F0A8"/>
			<fldChar><ffData><ddList><result val="1"/><listEntry val="EUR"/><listEntry val="NOK"/></ddList></ffData></fldChar></r></p>`, "☒☐NOK", ""},
		"a text box comes once": {`<p><r><AlternateContent><Choice Requires="wps"><drawing><txbxContent>` + paragraph("box") + `</txbxContent></drawing></Choice>
			<Fallback><pict><txbxContent>` + paragraph("box") + `</txbxContent></pict></Fallback></AlternateContent></r></p>`, "box", ""},
		"ragged borders make no column": {`<tbl><tblGrid><gridCol w="3000"/><gridCol w="15"/><gridCol w="3000"/></tblGrid><tr>` +
			cell(span, "Debit") + cell("", "Credit") + "</tr><tr>" + cell("", "") + cell(span, "50") + "</tr></tbl>", "| Debit | Credit |\n|  | 50 |", ""},
		"an embedded file is attached": {`<p><r><object><OLEObject r:id="sheet.xlsx"/></object></r></p>`,
			"[Embedded file, attached below]\n\n[Attachment \"sheet.xlsx\", sheet 1 of 1, named \"S\"]\n| 7 |", ""},
	} {
		t.Run(name, func(t *testing.T) { expect(t, word(c.body, parts), c.want+"\n", optional(c.warning)...) })
	}
}

func TestAFieldWithinAFieldsCodeIsNotShown(t *testing.T) {
	t.Parallel()
	const begin = `<r><fldChar fldCharType="begin"/></r>`
	const separate = `<r><fldChar fldCharType="separate"/></r>`
	const end = `<r><fldChar fldCharType="end"/></r>`
	inner := begin + separate + run("", "1") + end
	body := "<p>" + begin + inner + separate + run("", "50") + end + run("", " due") + "</p>"
	inResult := "<p>" + begin + separate + inner + end + "</p>"
	unended := "<p>" + begin + "</p>" + paragraph("next")
	expect(t, word(body+inResult+unended, nil), "50 due\n1\nnext\n")
}

func TestATableThatIsTypedWithTabs(t *testing.T) {
	t.Parallel()
	const debit = `<tab val="right" pos="1200"/>`
	const credit = `<tab val="right" pos="2000"/>`
	row := func(stops string, cells ...string) string {
		return "<p><pPr><tabs>" + stops + "</tabs></pPr><r><t>" + strings.Join(cells, "</t><tab/><t>") + "</t></r></p>"
	}
	heading := row(debit+credit, "Item", "Debit", "Credit")

	agreeing := heading + row(debit, "Rent", "50") + row(debit+credit, "Sale", "", "70")
	expect(t, word(agreeing, nil), "Item\tDebit\tCredit\nRent\t50\nSale\t\t70\n")

	differing := heading + row(debit, "Rent", "50") + "<p/>" + row(credit, "Sale", "70")
	expect(t, word(differing+paragraph("Signed")+row(credit, "By", "Ann"), nil), `Item      Debit    Credit
Rent         50
Sale                   70
Signed
By	Ann
`)
}

func optional(warning string) []string {
	if warning == "" {
		return nil
	}
	return []string{warning}
}

const logo = `<p><r><drawing><blipFill><blip r:embed="logo"/></blipFill></drawing></r></p>`

func TestARepeatedPictureIsSentOnce(t *testing.T) {
	t.Parallel()
	file := word(strings.Repeat(logo, 2), map[string]string{"logo": string(sample.PNG(sample.Quarters(64, 32)))})
	doc := expect(t, file, strings.Repeat("[Picture, shown in image 1]\n", 2))
	testenv.Equal(t, "images", len(doc.Images), 1)
	testenv.Equal(t, "image", sample.Describe(doc.Images[0]), "png 64x32 RGBK")
}

func TestExcel(t *testing.T) {
	t.Parallel()
	parts := map[string]string{
		"sharedStrings": `<sst><si><r><rPr><strike/></rPr><t>900</t></r><r><t> 750_x000D_&#10;net</t></r><rPh><t>reading</t></rPh></si></sst>`,
		"styles": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode=";;;"/></numFmts><fonts><font/><font><color theme="0"/></font></fonts>
			<fills><fill/></fills><cellXfs><xf/><xf numFmtId="164"/><xf fontId="1"/></cellXfs></styleSheet>`,
	}
	const one = `<c><v>1</v></c>`
	for name, c := range map[string]struct{ sheet, want, warning string }{
		"rich text":              {`<row><c t="s"><v>0</v></c></row>`, "| ~~900~~ 750 ¶ net |", ""},
		"a far corner":           {`<row r="1">` + one + `</row><row r="1048576"><c r="XFD1048576"><v>2</v></c></row>`, "| 1 |  |\n|  | 2 |", ""},
		"an error":               {`<row><c t="e"><f>1/0</f><v>#DIV/0!</v></c></row>`, "| #DIV/0! |", ""},
		"an empty result":        {`<row>` + one + `<c t="str"><f>""</f><v></v></c></row>`, "| 1 |", ""},
		"a format that hides":    {`<row>` + one + `<c s="1"><v>2</v></c></row>`, "| 1 |", unseen},
		"a value under a merge":  {`<row>` + one + one + `</row><mergeCells><mergeCell ref="A1:B1"/></mergeCells>`, "| 1 |", unseen},
		"white in a dark header": {`<row><c s="2"><v>2</v></c></row><tableParts><tablePart/></tableParts>`, "| 2 |", ""},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, workbook(c.sheet, parts), "[Sheet 1 of 1, named \"S\"]\n"+c.want+"\n", optional(c.warning)...)
		})
	}
}
