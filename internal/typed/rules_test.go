package typed_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/codex-terra/terra/evidence"
	"github.com/codex-terra/terra/internal/typed"
)

type ruledLine struct {
	Amount decimal.Decimal `json:"amount" jsonschema:"rule=round(amount, 2) == amount"`
}

type remarks []string

type ruledInvoice struct {
	Lines   []ruledLine      `json:"lines"`
	Total   *decimal.Decimal `json:"total" jsonschema:"rule=sum(lines.amount) == total,evidence=required"`
	Remarks remarks          `json:"remarks" jsonschema:"evidence=derived,maxItems=2,rule=none(remarks, # in ['a,b', ')']),rule=len(remarks) > 0"`
}

func TestRulesAndEvidenceInTags(t *testing.T) {
	t.Parallel()
	shape, err := typed.ShapeOf(reflect.TypeFor[ruledInvoice]())
	if err != nil {
		t.Fatal(err)
	}
	value := []byte(`{"lines":[{"amount":"0.105"}],"total":"0.11","remarks":["a,b"]}`)
	violations, err := shape.Parse(t.Context(), value, new(ruledInvoice))
	if err != nil || len(violations) != 3 {
		t.Fatalf("got %v, %v; want three violations", violations, err)
	}
	for _, want := range []string{"{ rule none(remarks", "sum(lines.amount) is 0.105, total is 0.11", "{/lines/0 rule round(amount, 2)"} {
		if !strings.Contains(fmt.Sprint(violations), want) {
			t.Errorf("%q is not in %v", want, violations)
		}
	}
	matches, err := evidence.Find("", value, evidence.WithSchema(shape.Schema))
	if err != nil || matches[0].Required || !matches[1].Required || matches[2].Kind != evidence.Unchecked {
		t.Errorf("got %v, %v", matches, err)
	}
}

func TestATagWhoseRuleCannotRunIsRefused(t *testing.T) {
	t.Parallel()
	type wrong struct {
		Total int `json:"total" jsonschema:"rule=Total > 0"`
	}
	if _, err := typed.ShapeOf(reflect.TypeFor[wrong]()); err == nil || !strings.Contains(err.Error(), "no field Total") {
		t.Errorf("got %v", err)
	}
}
