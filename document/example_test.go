package document_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/codex-terra/terra/document"
)

func ExampleReader_Read() {
	reader := document.NewReader()
	defer func() { _ = reader.Close() }()

	// A PDF or a photo is read by the same call.
	doc, err := reader.Read(context.Background(), strings.NewReader("\ufeffTotal: 42.00 EUR\r\n"), document.Options{})
	if err != nil {
		log.Print(err)
		return
	}
	for _, warning := range doc.Warnings {
		log.Print(warning)
	}
	fmt.Printf("%s: %q and %d images\n", doc.Kind, doc.Input, len(doc.Images))
	// Output: text: "Total: 42.00 EUR\n" and 0 images
}
