package document_test

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/codex-terra/terra/internal/testenv"
)

func archive(parts map[string]string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		testenv.Must(testenv.Must(w.CreateHeader(&zip.FileHeader{Name: name})).Write([]byte(parts[name])))
	}
	_ = w.Close()
	return out.Bytes()
}

const relationships = `xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"`

// office returns a document with this main part. Each other part's name is also
// its kind, and the ID by which the main part refers to it.
func office(main string, others map[string]string) []byte {
	parts := map[string]string{
		"_rels/.rels": `<Relationships><Relationship Type="x/officeDocument" Target="main.xml"/></Relationships>`,
		"main.xml":    main,
	}
	relations := `<Relationship Id="linked" TargetMode="External" Target="linked.png"/>`
	for name, data := range others {
		parts[name] = data
		relations += fmt.Sprintf(`<Relationship Id=%q Type="x/%[1]s" Target=%[1]q/>`, name)
	}
	parts["_rels/main.xml.rels"] = "<Relationships>" + relations + "</Relationships>"
	return archive(parts)
}

func word(body string, others map[string]string) []byte {
	return office("<document "+relationships+"><body>"+body+"</body></document>", others)
}

func workbook(sheet string, others map[string]string) []byte {
	parts := map[string]string{"sheet": "<worksheet>" + sheet + "</worksheet>"}
	maps.Copy(parts, others)
	return office(`<workbook `+relationships+`><sheets><sheet name="S" r:id="sheet"/></sheets></workbook>`, parts)
}

// multipart returns a part of a mail that holds these parts.
func multipart(kind string, parts ...string) string {
	boundary := fmt.Sprint("b", len(strings.Join(parts, "")), "e")
	return fmt.Sprintf("Content-Type: multipart/%s; boundary=%s\n\n--%[2]s\n%s\n--%[2]s--\n", kind, boundary, strings.Join(parts, "\n--"+boundary+"\n"))
}

func attached(name string, data []byte) string {
	return fmt.Sprintf("Content-Disposition: attachment; filename=%q\nContent-ID: <%[1]s>\nContent-Transfer-Encoding: base64\n\n%s", name, base64.StdEncoding.EncodeToString(data))
}

func mailWith(parts ...string) []byte { return []byte("Subject: S\n" + multipart("mixed", parts...)) }

func wide(text string) string {
	return string(testenv.Must(binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))))
}

// An entry is a stream or a storage in the directory of a compound file.
type entry struct {
	Name               [32]uint16
	NameBytes          uint16
	Kind, Color        byte
	Left, Right, Child int32
	_                  [36]byte
	Start              int32
	Size               uint64
}

// compound returns a compound file with these streams, by their paths. Each has
// under 4,096 bytes, and so lies in the mini stream.
func compound(streams map[string]string) []byte {
	const none, end, sector, miniSector = -1, -2, 512, 64
	chain := func(table []int32, size, unit int) []int32 {
		for range (size+unit-1)/unit - 1 {
			table = append(table, int32(len(table)+1))
		}
		return append(table, end)
	}
	pad := func(data []byte, unit int) []byte { return append(data, make([]byte, -len(data)&(unit-1))...) }
	encode := func(value any) []byte {
		return pad(testenv.Must(binary.Append(nil, binary.LittleEndian, value)), sector)
	}

	entries := []entry{{Kind: 5, Left: none, Right: none, Child: none}}
	index := map[string]int{".": 0}
	var add func(name string) int
	add = func(name string) int {
		if i, ok := index[name]; ok {
			return i
		}
		parent := add(path.Dir(name))
		e := entry{Kind: 1, Left: none, Right: entries[parent].Child, Child: none}
		e.NameBytes = uint16(2*copy(e.Name[:], utf16.Encode([]rune(path.Base(name)))) + 2)
		index[name] = len(entries)
		entries[parent].Child = int32(len(entries))
		entries = append(entries, e)
		return index[name]
	}
	var mini []byte
	var miniTable []int32
	for _, name := range slices.Sorted(maps.Keys(streams)) {
		i := add(name)
		entries[i].Kind = 2
		entries[i].Start = int32(len(miniTable))
		entries[i].Size = uint64(len(streams[name]))
		miniTable = chain(miniTable, len(streams[name]), miniSector)
		mini = pad(append(mini, streams[name]...), miniSector)
	}

	// Sector 0 is the table. The mini stream, its table and the directory follow.
	entries[0].Start = 1
	entries[0].Size = uint64(len(mini))
	table := chain([]int32{-3}, len(mini), sector)
	miniTableAt := int32(len(table))
	table = chain(table, len(encode(miniTable)), sector)
	directoryAt := int32(len(table))
	table = chain(table, len(encode(entries)), sector)
	header := append([]byte("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), make([]byte, 16)...)
	header = append(header, 0x3e, 0, 3, 0, 0xfe, 0xff, 9, 0, 6, 0, 0, 0, 0, 0, 0, 0)
	header = append(header, encode([]int32{0, 1, directoryAt, 0, 4096, miniTableAt, directoryAt - miniTableAt, end, 0, 0})...)
	return slices.Concat(header[:sector], encode(table), pad(mini, sector), encode(miniTable), encode(entries))
}
