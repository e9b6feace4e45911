package output

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/codex-terra/terra/internal/text"
)

// A Key is a format version and three digests: of the schema, of the settings
// that shape an answer, and of the input.
type Key string

// likeKey is a pattern that finds a key in a file which cannot be parsed.
const likeKey = `t1-[0-9a-f-]{42}`

var keyForm = regexp.MustCompile(`^t1-[0-9a-f]{12}-[0-9a-f]{4}-[0-9a-f]{24}$`)

func (k Key) valid() bool { return keyForm.MatchString(string(k)) }

// Schema returns the digest of the schema, or "" if k is not a key.
func (k Key) Schema() string { return k.part(1) }

// Settings returns the digest of the settings, or "" if k is not a key.
func (k Key) Settings() string { return k.part(2) }

// Input returns the digest of the input, or "" if k is not a key.
func (k Key) Input() string { return k.part(3) }

func (k Key) part(i int) string {
	parts := strings.Split(string(k), "-")
	if len(parts) != 4 {
		return ""
	}
	return parts[i]
}

// NewKey returns the key of a batch, from which [Key.For] makes those of its
// inputs. The schema's spacing, and the order of its members, do not count.
func NewKey(schema jsontext.Value, settings ...[]byte) (Key, error) {
	schema = schema.Clone()
	if err := schema.Format(jsontext.ReorderRawObjects(true)); err != nil {
		return "", err
	}
	return Key("t1-" + Digest(6, schema) + "-" + Digest(2, settings...) + "-" + Digest(12)), nil
}

// For returns the key of an input. Only the first format put a row's ID in its
// key; pass none for a new record, so that rows with the same text share a key.
func (k Key) For(id string, data []byte) Key {
	return k.WithInput(inputDigest(id, data))
}

// WithInput returns k with another digest of the input.
func (k Key) WithInput(digest string) Key {
	return Key("t1-" + k.Schema() + "-" + k.Settings() + "-" + digest)
}

func inputDigest(id string, data []byte) string {
	return Digest(12, []byte(id), Normalize(data))
}

// Digest returns size bytes of the SHA-256 of parts, in hexadecimal.
func Digest(size int, parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:", len(part))
		hash.Write(part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:size])
}

// Normalize leaves out what differs between two savings of one text, so that it
// is not paid for twice. Data that is not text stays as it is.
func Normalize(data []byte) []byte {
	decoded, err := text.Decode(data, "")
	if err != nil {
		return data
	}
	decoded = strings.ReplaceAll(decoded, "\r\n", "\n")
	decoded = strings.ReplaceAll(decoded, "\r", "\n")
	return []byte(norm.NFC.String(strings.TrimSpace(decoded)))
}
