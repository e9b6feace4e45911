package evidence

import "strings"

// otherForms has the words of names and addresses that a model spells out or shortens.
var otherForms = func() map[string]string {
	forms := map[string]string{"and": ""}
	for pair := range strings.FieldsSeq(`incorporated=inc limited=ltd corporation=corp company=co berhad=bhd
		street=st road=rd avenue=ave boulevard=blvd suite=ste number=no`) {
		long, short, _ := strings.Cut(pair, "=")
		forms[long] = short
		forms[short] = long
	}
	return forms
}()

func otherForm(word string) (other string, ok bool) {
	// German joins the word for street to the street's name.
	if strings.HasSuffix(word, "strasse") {
		return strings.TrimSuffix(word, "asse"), true
	}
	if strings.HasSuffix(word, "str") {
		return word + "asse", true
	}
	other, ok = otherForms[word]
	return other, ok
}

// findAbbreviated returns the places of value with one of its words in another form.
func (s *search) findAbbreviated(value *text) []place {
	const mostWords = 40 // of a name or an address
	if len(value.tokens) < 2 || len(value.tokens) > mostWords {
		return nil
	}
	var places []place
	for i, t := range value.tokens {
		if other, ok := otherForm(string(value.word(i))); ok {
			places = append(places, s.findAsClose(value.source[:t.start]+" "+other+" "+value.source[t.end:])...)
		}
	}
	return places
}

// respellings turn a value into the form that a document may have.
var respellings = []*strings.Replacer{
	strings.NewReplacer("ae", "ä", "oe", "ö", "ue", "ü", "Ae", "Ä", "Oe", "Ö", "Ue", "Ü", "AE", "Ä", "OE", "Ö", "UE", "Ü"),
	strings.NewReplacer("株式会社", "(株)", "有限会社", "(有)", "주식회사", "(주)"),
}

// findRespelt returns the places of value with umlauts, or with the short form of "company".
func (s *search) findRespelt(value *text) []place {
	var places []place
	for _, respelling := range respellings {
		if other := respelling.Replace(value.source); other != value.source {
			places = append(places, s.findAsClose(other)...)
		}
	}
	return places
}

// findAsClose returns the places of words that stand for a value.
func (s *search) findAsClose(words string) []place {
	places := s.findWords(newText(words))
	for i := range places {
		places[i].kind = Close
	}
	return places
}

// currencySigns has the signs that documents print in place of a currency's code.
var currencySigns = map[string]string{
	"EUR": "€ euro euros", "USD": "$ dollars", "GBP": "£", "JPY": "¥ ￥ 円", "CNY": "¥ ￥ 元 RMB", "KRW": "₩ 원",
	"INR": "₹ Rs", "CHF": "Fr", "PLN": "zł", "CZK": "Kč", "HUF": "Ft", "RON": "lei", "SEK": "kr", "NOK": "kr",
	"DKK": "kr", "RUB": "₽ руб", "UAH": "₴ грн", "TRY": "₺ TL", "ILS": "₪", "BRL": "R$", "MYR": "RM", "IDR": "Rp",
	"CAD": "$", "AUD": "$", "NZD": "$", "SGD": "$", "HKD": "$", "MXN": "$",
}

func (s *search) findCurrency(code string) []place {
	var places []place
	for sign := range strings.FieldsSeq(currencySigns[code]) {
		if strings.ContainsFunc(sign, func(r rune) bool { return classOf(r) == separator }) {
			places = append(places, s.findSymbols(sign, Close)...)
			continue
		}
		places = append(places, s.findAsClose(sign)...)
	}
	return places
}
