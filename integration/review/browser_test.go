package review_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/codex-terra/terra/internal/testenv"
)

// chromium skips the test if there is no browser, unless one was named.
func chromium(tb testing.TB) string {
	named := os.Getenv("TERRA_TEST_CHROMIUM")
	path, err := exec.LookPath(cmp.Or(named, "chromium"))
	if err != nil && named != "" {
		tb.Fatal(err)
	}
	if err != nil {
		tb.Skip(`Chromium is not installed; "make browser" installs it`)
	}
	return path
}

// A tab is a page in a browser of its own. Its test fails if the page has an error,
// breaks its own policy, or asks for anything outside itself.
type tab struct {
	testing.TB
	ctx    context.Context
	folder *folder
	url    string
}

// browse opens review.html.
func (f *folder) browse() *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium(f)), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it will not start otherwise
	)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	f.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	f.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	f.Cleanup(cancel)

	t := &tab{TB: f.TB, ctx: ctx, folder: f, url: "file://" + filepath.ToSlash(filepath.Join(f.path, "review.html"))}
	t.watch()
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: f.path,
	})
	testenv.Equal(t, "error", err, nil)
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	testenv.Equal(t, "error", err, nil)
	t.do(chromedp.EmulateViewport(1360, 760), chromedp.Navigate(t.url))
	return t
}

func (t *tab) watch() {
	var mu sync.Mutex
	var faults []string
	err := chromedp.Listen(t.ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != t.url && !strings.HasPrefix(e.Request.URL, "data:image/") {
				faults = append(faults, "a request for "+e.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			faults = append(faults, e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			if e.Entry.Level == "error" {
				faults = append(faults, e.Entry.Text)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		testenv.Equal(t, "the page's faults", strings.Join(faults, "\n"), "")
	})
}

func (t *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, actions...); err != nil {
		t.Fatal(err)
	}
}

func (t *tab) press(keys ...string) {
	t.Helper()
	for _, key := range keys {
		if key != kb.Enter {
			t.do(chromedp.KeyEvent(key))
			continue
		}
		// KeyEvent would type the line end even if the page had taken the key.
		enter := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13}
		testenv.Must(chromedp.Call(t.ctx, input.DispatchKeyEvent, enter))
	}
}

func (t *tab) hold(modifier chromedp.Modifier, key string) {
	t.Helper()
	t.do(chromedp.KeyEvent(key, chromedp.KeyModifiers(modifier)))
}

func (t *tab) accept() { t.Helper(); t.hold(chromedp.ModifierCtrl, kb.Enter) }

// tabTo presses Tab until the field or button with this label has the focus.
func (t *tab) tabTo(label string) {
	t.Helper()
	for range 100 {
		if t.focused() == label {
			return
		}
		t.press(kb.Tab)
	}
	t.Fatalf("Tab does not reach %q", label)
}

func (t *tab) eval(expression string) string {
	t.Helper()
	text, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func (t *tab) focused() string {
	return t.eval("document.activeElement.ariaLabel ?? document.activeElement.id")
}

// text returns what the elements that match a selector say, with a bar between them.
func (t *tab) text(selector string) string {
	return t.eval("Array.from(document.querySelectorAll(`" + selector + "`), (e) => e.matches('.value') ? e.value : e.textContent).join('|')")
}

func (t *tab) shows(selector, want string) {
	t.Helper()
	testenv.Equal(t, selector, t.text(selector), want)
}

// save presses Ctrl+S, and returns the file.
func (t *tab) save() string {
	t.Helper()
	path := filepath.Join(t.folder.path, "corrected.jsonl")
	_ = os.Remove(path) // there is none at the first time
	t.hold(chromedp.ModifierCtrl, "s")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if content, _ := os.ReadFile(path); len(content) > 0 {
			return string(content)
		}
	}
	t.Fatalf("nothing was saved; the page says %q", t.text("#message"))
	return ""
}

// screenshot writes a PNG file into the folder that TERRA_SCREENSHOTS names, if any.
func (t *tab) screenshot(name string) {
	if dir := os.Getenv("TERRA_SCREENSHOTS"); dir != "" {
		t.eval("Promise.all(Array.from(document.images, (image) => image.decode()))")
		file := testenv.Must(chromedp.Run(t.ctx, chromedp.CaptureScreenshot()))
		testenv.Equal(t, "error", os.WriteFile(filepath.Join(dir, name), file, 0o600), nil)
	}
}
