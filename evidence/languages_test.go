package evidence_test

import "testing"

func TestEuropeanAmounts(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`12.5`, "Prix 12€50", "exact 12€50"},
		{`50`, "Prix 12€50", "none"},
		{`50`, "Qty 2€50.00", "exact 50.00"},
		{`1234.56`, "Importe 1.234'56 €", "exact 1.234'56"},
		{`12.5`, "Pris 12:50 kr", "exact 12:50"},
		{`1.234`, "Betrag 1.234,– €", "none"},
		{`1.25`, "Razem 1.250 zł", "none"},
		{`450000`, "450 TEUR", "exact 450 TEUR"},
		{`1200000`, "1,2 M€", "exact 1,2 M"},
		{`2300000`, "$2.3M", "exact 2.3M"},
		{`5000000`, "5 m € 12,00", "none"},
		{`1500000`, "1,5 млн руб.", "exact 1,5 млн"},
		{`0.18`, "KDV %18", "exact 18"},
		{`0.125`, "12,5 Prozent", "exact 12,5"},
	})
}

func TestCJKNumbers(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`12000`, "金額 1万2000円", "exact 1万2000"},
		{`2000`, "金額 1万2000円", "none"},
		{`10000`, "金額 1万2000円", "none"},
		{`350000000`, "3億5,000万円", "exact 3億5,000万"},
		{`1234000`, "1,234千円", "exact 1,234千"},
		{`1234`, "1,234千円", "exact 1,234"},
		{`-30000`, "折扣 -3万元", "exact -3万"},
		{`350000000`, "3억 5천만 원", "exact 3억 5천만"},
		{`1234.56`, "壹仟贰佰叁拾肆元伍角陆分", "exact 壹仟贰佰叁拾肆元伍角陆分"},
		{`10050`, "壹万零伍拾元整", "exact 壹万零伍拾"},
		{`12`, "拾贰元", "exact 拾贰"},
		{`30001`, "年费三万元一次付清", "none"},
		{`1000`, "千代田区", "none"},
		{`12`, "합계 12,000원", "none"},
		{`0.19`, "１９％", "exact １９"},
	})
}

func TestDatesAndTimesOfOtherCountries(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`"2012-03-26"`, "Datum 12.03.26", "none"},
		{`"2026-03-12"`, "발행일 26.03.12", "exact 26.03.12"},
		{`"2026-03-12"`, "サイズ S 12.03.26", "exact 12.03.26"},
		{`"2025-12-15"`, "15.12. – 14.01.2026", "exact 15.12. – 14.01.2026"},
		{`"2026-03-01"`, "du 1er mars au 15 avril 2026", "exact 1er mars au 15 avril 2026"},
		{`"2026-07-01"`, "le premier juillet 2026", "exact premier juillet 2026"},
		{`"2026-05-20"`, "aos 20 dias do mês de maio de 2026", "exact 20 dias do mês de maio de 2026"},
		{`"2026-06"`, "červen 2026", "exact červen 2026"},
		{`"2026-03-05"`, "2026. márc. 5. 12 000 Ft", "exact 2026. márc. 5"},
		{`"2026-03-05"`, "期限 R8.3.5", "exact R8.3.5"},
		{`"2026-03-05"`, "發票 115/03/05", "exact 115/03/05"},
		{`"2026-03-05"`, "二○二六年三月五日", "exact 二○二六年三月五日"},
		{`"2026-03-31"`, "2026年3月1日～31日", "exact 2026年3月1日～31日"},
		{`"14:30"`, "午後2時30分", "exact 2時30"},
		{`"02:30"`, "午後2時30分", "none"},
		{`"14:30:15"`, "14時30分15秒", "exact 14時30分15"},
		{`"15:45"`, "kl. 15.45", "exact 15.45"},
		{`"02:30"`, "um 14:30 am Montag", "none"},
	})
}

func TestNamesOfOtherCountries(t *testing.T) {
	t.Parallel()
	check(t, []sample{
		{`"Koeln"`, "50667 Köln", "close Köln"},
		{`"Müller Maschinenbau KG"`, "Müller Maschinenbau AG", "none"},
		{`"Acme Holding LLC"`, "Acme Holdings, L.L.C.", "close Acme Holdings, L.L.C"},
		{`"南京华信科技有限公司"`, "北京华信科技有限公司", "none"},
		{`"株式会社山田商事"`, "㈱山田商事", "close ㈱山田商事"},
	})
}
