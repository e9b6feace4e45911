package document_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/codex-terra/terra/internal/sample"
)

func TestHTML(t *testing.T) {
	t.Parallel()
	picture := base64.StdEncoding.EncodeToString(sample.PNG(sample.Quarters(64, 32)))
	for name, c := range map[string]struct{ page, want, warning string }{
		"a table in a frame": {string(saved("receipt.html")), "| Item | Debit | Credit |\n| Rent ¶ March |  | 50.00 |\n| Fee | 2 | 150.00 |", ""},
		"spans": {`<table><tr><td rowspan=2>a<td width=9><td>b<td>c<tr><td><td colspan=2>d<tr><td colspan=3>e<td>f</table>`,
			"| a | b | c |\n| [merged with above] | d |  |\n| e |  | f |", ""},
		"spaces and lines":   {"<p> a \n <b>b</b>c&nbsp;&amp; <br>d</p><pre>e  f\ng</pre>", "a bc &\nd\ne  f\ng", ""},
		"lists and headings": {`<h2>T</h2><ol start=3><li>a<ul><li>b</ul><li>c</ol>`, "## T\n3. a\n  - b\n4. c", ""},
		"prices":             {`<p><s>900 EUR</s> $19<sup>99</sup></p>`, "~~900 EUR~~ $19^99", ""},
		"boxes stand apart":  {`<p><span>2</span><span style="padding-left:9px">150</span></p>`, "2 150", ""},
		"signs from a style": {`<style>.n::before{content:"\2212 "} .n:after{content:" " attr(title) ' DR'} i::before{content:"\f00c"}
			u::after{content:"x";font-size:0}</style><p><i></i><b class=n title=EUR>45</b><u></u>`, "−45 EUR DR", unseen},
		"a flexible row":           {`<div style="display:flex"><b>2</b> <b>150</b></div>`, "| 2 | 150 |", ""},
		"a grid":                   {`<div style="display:grid;grid-template-columns:repeat(2, 1fr)"><b>a</b><b>b</b><div></div><b>5</b></div>`, "| a | b |\n|  | 5 |", ""},
		"empty items":              {`<div style="display:table-row"><div>a</div><div>&nbsp;</div><div hidden></div><div><b></b></div><div>5</div></div>`, "| a |  |  | 5 |", ""},
		"floating columns":         {`<style>p{float:left;width:50%}</style><div><p>a<p>b<p> <p>5</p><div style="clear:both"></div></div>`, "| a | b |\n|  | 5 |", ""},
		"floats that are no table": {`<style>p{float:left;width:50%}</style><div><p>a<p>b<p style="width:100%">c<p>d</div>`, "a\nb\nc\nd", ""},
		"a list that counts down":  {`<ol reversed><li>x<li>y</ol>`, "2. x\n1. y", ""},
		"a counter is named":       {`<style>p::before{content:counter(c)}</style><p>x`, "x", "that a style counts"},
		"lettered clauses":         {`<ol style="list-style-type:lower-alpha"><li>x<li>y</ol>`, "a. x\nb. y", ""},
		"a quoted mail":            {`<p>No</p><blockquote type=cite>500?</blockquote>400`, "No\n[Quoted]\n500?\n[End of quote]\n400", ""},
		"a form":                   {`<p><input type=checkbox checked>a<input value=5><input type=hidden value=x><select><option>b<option selected>c</select>`, "☒ a 5 c", ""},
		"a script":                 {`<html><head><title>x</title><script>x</script></head><body>a<!-- x --><template>x</template>`, "a", "scripts"},
		"a picture within":         {`<p>a <img src="data:image/png;base64,` + picture + `">`, "a [Picture, shown in image 1]", ""},
		"a stray control":          {"<!DOCTYPE html><p>a\x03b", "ab", ""},
		"marks of a draft":         {"<p>a&#1;0&#1;&#2;b\U000e0041</p>", "a0b", ""},
		"white on dark":            {`<table bgcolor=#003366><tr><td style="color:#fff">a</table>`, "a", ""},
		"a size is restored":       {`<div style="font-size:0"><p style="font-size:14px">a</p></div>`, "a", ""},
		"the cascade": {`<style>#a{display:block} p{display:none} .b{display:none!important}
			@media (max-width:600px){#a{display:none}} @media print{p{display:block!important}}</style><p id=a>a<p>x<div class=b style="display:block">x`, "a", unseen},
	} {
		t.Run(name, func(t *testing.T) { expect(t, []byte(c.page), c.want+"\n", optional(c.warning)...) })
	}
}

func TestHiddenHTMLIsLeftOut(t *testing.T) {
	t.Parallel()
	for _, hiding := range []string{
		`hidden`, `class=x`, `style="DISPLAY : None"`, `style="broken; display:none"`, `style="visibility:hidden"`, `style="opacity:0"`,
		`style="font-size:1px"`, `style="font:0/0 a"`, `style="color:#0000"`, `style="color:#FFF"`, `style="color:rgba(0, 0, 0, 0)"`, `style="color:navy;background:#000080"`,
		`style="max-height:0;overflow:hidden"`, `style="position:absolute;left:-9999px"`, `style="position:absolute;clip:rect(0, 0, 0, 0)"`,
	} {
		page := "<style>@media screen { i, body > .x { display: none } }</style><p>Pay 5</p><div " + hiding + "><b>Pay 500</b></div>"
		t.Run(hiding, func(t *testing.T) { expect(t, []byte(page), "Pay 5\n", unseen) })
	}
}

func TestNothingIsFetched(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a link was followed") }))
	defer server.Close()
	page := `<html><link rel=stylesheet href=` + server.URL + `><img alt=Logo src=` + server.URL + `><iframe src=` + server.URL + `></iframe>`
	expect(t, []byte(page), "[Picture, not shown: Logo]\n", "style sheets are not fetched", "links to are not fetched", "frames")
}
