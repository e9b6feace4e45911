package main

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/codex-terra/terra"
	"github.com/codex-terra/terra/internal/rig"
	"github.com/codex-terra/terra/internal/sample"
	"github.com/codex-terra/terra/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestItRunsWithoutAnAccount(t *testing.T) {
	var out bytes.Buffer
	testenv.Equal(t, "error", run(t.Context(), "", true, nil, &out), nil)
	_, got, _ := strings.Cut(out.String(), "\n\n")
	testenv.Equal(t, "output", got, `Invoice "2026-0417" from "Example Print Shop", issued 2026-03-02, due 2026-04-01
      186.00 EUR  Posters, 40 copies
       12.50 EUR  Delivery
       39.70 EUR  Tax
      238.20 EUR  Total

The model took 3 rounds, for 0.524 cents.
`)
}

func TestScriptedAnswersAreNotGivenForAnotherFile(t *testing.T) {
	rig.Contains(t, "error", fmt.Sprint(run(t.Context(), "", false, []string{"mine.pdf"}, nil)), "-codex")
}

func TestTheModelSeesTheInvoiceAndTheWrongSum(t *testing.T) {
	for name, c := range map[string]struct {
		file         []byte
		text, images string
		fast         bool // with a pool and one round
	}{
		"PDF":   {samplePDF, "Posters, 40 copies: 186.00 €\nDelivery: 12.50 €", "[]", false},
		"photo": {samplePhoto, "", "[jpeg 560x404]", false},
		"fast":  {samplePhoto, "", "[jpeg 560x404]", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.OnCodex(t, script)
			if c.fast {
				r.Share(terra.PoolConfig{}).OneRound = true
			}
			got, err := readInvoice(t.Context(), r.Config, bytes.NewReader(c.file), func(warning string) { t.Error(warning) })
			if err != nil {
				t.Fatal(err)
			}
			testenv.Equal(t, "first line", got.Value.Lines[0].Amount.String(), "186")
			rig.Contains(t, "input", r.Prompt(0).Text("user"), c.text)
			rig.Contains(t, "repair", r.Prompt(1).LastResult()+r.Prompt(1).Text("user"), "add up to 220.2, but the total is 238.2")
			var images []string
			for _, file := range r.Images() {
				images = append(images, strings.Join(strings.Fields(sample.Describe(file))[:2], " "))
			}
			testenv.Equal(t, "images", fmt.Sprint(images), c.images)
		})
	}
}
