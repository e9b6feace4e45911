package pdf

import (
	"reflect"
	"runtime/debug"

	"github.com/tetratelabs/wazero/api"
)

// knownWazero is the version whose insides dropWatchers was checked against.
const knownWazero = "v1.12.0"

// dropWatchers makes calls into the module of f many times cheaper. It is the only
// code in Terra that touches a private field of a dependency.
//
// One option of wazero does two things. It compiles into every loop a check of
// whether the module was closed, which the engine needs to stop a page. And it
// starts a goroutine for every call, to close the module when the context ends.
// The engine closes the module itself, and the goroutines make reading three to
// four times as slow: PDFium gives the places of characters only one at a time.
//
// There is no option for the first without the second, so this clears the flag that
// wazero reads at each call. With any other version or back end it does nothing,
// and reading is slower but the same. Delete it once wazero starts no goroutine
// for a context that cannot end.
//
// No call into the module may be in progress.
func dropWatchers(f api.Function) {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "github.com/tetratelabs/wazero" && (module.Version != knownWazero || module.Replace != nil) {
				return
			}
		}
	}
	value := reflect.ValueOf(f)
	for _, field := range []string{"parent", "parent", "ensureTermination"} {
		for value.Kind() == reflect.Interface || value.Kind() == reflect.Pointer {
			value = value.Elem()
		}
		if value.Kind() != reflect.Struct {
			return
		}
		value = value.FieldByName(field)
	}
	if value.Kind() == reflect.Bool && value.CanAddr() {
		*(*bool)(value.Addr().UnsafePointer()) = false
	}
}
