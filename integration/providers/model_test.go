package providers

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The models of these tests have one layer and a vocabulary of bytes. They show the
// protocol, never accuracy.
const (
	width         = 64
	trainedWindow = 16_384

	endToken  = 4 // <|im_end|>
	firstByte = 5
)

// afterResult ends the prompt when the last message is a tool's result. It is all the
// context that a parrot has.
const afterResult = '!'

type tinyModel struct {
	words   []string // tokens beyond the bytes
	tensors map[string][]float32
}

// noise returns a model with random weights, which only a grammar makes answer.
func noise() tinyModel {
	m := newModel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"token_embd", "output"} {
		for i := range m.tensors[name] {
			m.tensors[name][i] = float32(random.NormFloat64() * 0.02)
		}
	}
	return m
}

// parrot returns a model that says first and stops or, after a tool's result, then.
func parrot(first, then string) tinyModel {
	m := newModel(first, then)
	count := len(m.tokens())
	// A token's embedding is one of three directions, and each makes one token certain.
	const toFirst, toThen, toEnd = 0, 1, 2
	for token := range count {
		direction := toFirst
		if token == firstByte+afterResult {
			direction = toThen
		} else if token >= count-2 {
			direction = toEnd
		}
		m.tensors["token_embd"][token*width+direction] = 1
	}
	m.tensors["output"][(count-2)*width+toFirst] = 5
	m.tensors["output"][(count-1)*width+toThen] = 5
	m.tensors["output"][endToken*width+toEnd] = 5
	return m
}

func newModel(words ...string) tinyModel {
	m := tinyModel{words: words, tensors: map[string][]float32{}}
	for _, name := range []string{"token_embd", "output"} {
		m.tensors[name] = make([]float32, len(m.tokens())*width)
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		m.tensors["blk.0."+name] = make([]float32, width*width)
	}
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		for range width {
			m.tensors[name] = append(m.tensors[name], 1)
		}
	}
	return m
}

func (m tinyModel) tokens() []string {
	tokens := []string{"<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"}
	for b := range 256 {
		tokens = append(tokens, fmt.Sprintf("<0x%02X>", b))
	}
	tokens = append(tokens, "▁")
	for _, word := range m.words {
		tokens = append(tokens, strings.ReplaceAll(word, " ", "▁"))
	}
	return tokens
}

// The GGUF format's types of value, and its kinds of token.
const (
	ggufUint32, ggufInt32, ggufFloat32, ggufBool, ggufString, ggufArray uint32 = 4, 5, 6, 7, 8, 9

	normalToken, unknownToken, controlToken, byteToken int32 = 1, 2, 3, 6
)

type ggufFile struct{ bytes.Buffer }

func (f *ggufFile) put(values ...any) {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			f.put(uint64(len(value)), []byte(value))
		case []string:
			for _, text := range value {
				f.put(text)
			}
		default:
			_ = binary.Write(f, binary.LittleEndian, value)
		}
	}
}

func (m tinyModel) metadata() [][]any {
	tokens := m.tokens()
	count := uint64(len(tokens))
	kinds := []int32{unknownToken, controlToken, controlToken, controlToken, controlToken}
	for range 256 {
		kinds = append(kinds, byteToken)
	}
	for len(kinds) < len(tokens) {
		kinds = append(kinds, normalToken)
	}
	number := func(key string, n uint32) []any { return []any{key, ggufUint32, n} }
	return [][]any{
		{"general.architecture", ggufString, "llama"},
		number("llama.context_length", trainedWindow),
		number("llama.embedding_length", width),
		number("llama.feed_forward_length", width),
		number("llama.block_count", 1),
		number("llama.attention.head_count", 2),
		number("llama.attention.head_count_kv", 2),
		number("llama.rope.dimension_count", width/2),
		{"llama.attention.layer_norm_rms_epsilon", ggufFloat32, float32(1e-5)},
		{"tokenizer.ggml.model", ggufString, "llama"},
		{"tokenizer.ggml.tokens", ggufArray, ggufString, count, tokens},
		{"tokenizer.ggml.scores", ggufArray, ggufFloat32, count, make([]float32, count)},
		{"tokenizer.ggml.token_type", ggufArray, ggufInt32, count, kinds},
		{"tokenizer.ggml.add_space_prefix", ggufBool, false},
		number("tokenizer.ggml.unknown_token_id", 0),
		number("tokenizer.ggml.bos_token_id", 1),
		number("tokenizer.ggml.eos_token_id", endToken),
	}
}

// write returns the path of the model's GGUF file.
func (m tinyModel) write(t *testing.T) string {
	t.Helper()
	const version, alignment, float32Tensor = uint32(3), 32, uint32(0)
	metadata := m.metadata()
	var file, weights ggufFile
	file.put([]byte("GGUF"), version, uint64(len(m.tensors)), uint64(len(metadata)))
	for _, entry := range metadata {
		file.put(entry...)
	}
	for name, tensor := range m.tensors {
		shape := []uint64{width}
		if len(tensor) > width {
			shape = append(shape, uint64(len(tensor)/width))
		}
		file.put(name+".weight", uint32(len(shape)), shape, float32Tensor, uint64(weights.Len()))
		weights.put(tensor)
	}
	for file.Len()%alignment != 0 {
		file.put(byte(0))
	}
	file.put(weights.Bytes())

	path := filepath.Join(t.TempDir(), "model.gguf")
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
