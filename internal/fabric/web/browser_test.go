package web

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"ucentral-agent/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the page")

// startChromium starts a browser that can reach nothing but loopback.
func startChromium(t *testing.T) context.Context {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.NoSandbox, // which root cannot have
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	check(t, chromedp.Do(browser, chromedp.EmulateViewport(1440, 860)))
	return browser
}

// tab is the page, on a server of its own.
type tab struct {
	t      *testing.T
	ctx    context.Context
	server *httptest.Server
}

func open(t *testing.T, browser context.Context, handler http.Handler) tab {
	ctx, cancel := context.WithTimeout(browser, 5*time.Minute) // it only ends a test that hangs
	p := tab{t, ctx, httptest.NewServer(handler)}
	console := chromedp.Console(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range console {
			if err == nil && (message.IsException() || strings.Contains(message.String(), "Content Security Policy")) {
				t.Errorf("the console says: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-done
		p.server.Close()
	})
	p.do(chromedp.Navigate(p.server.URL))
	p.wantText("#size", "switches")
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	check(p.t, chromedp.Do(p.ctx, steps...))
}

func evaluate[T any](p tab, format string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	check(p.t, err)
	return value
}

func (p tab) count(selector string) int {
	p.t.Helper()
	return evaluate[int](p, `document.querySelectorAll(%q).length`, selector)
}

func (p tab) wantCount(selector string, want int) {
	p.t.Helper()
	if got := p.count(selector); got != want {
		p.t.Errorf("%d of %s, want %d", got, selector, want)
	}
}

// wantText waits until the elements of a selector hold a text between them.
func (p tab) wantText(selector, want string) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		got := evaluate[string](p, `[...document.querySelectorAll(%q)].map(e => e.textContent).join('|')`, selector)
		if !strings.Contains(got, want) {
			return fmt.Errorf("%s has %q, want %q", selector, got, want)
		}
		return nil
	})
}

// click uses the mouse, on a point of the element that nothing covers.
func (p tab) click(selector string) {
	p.t.Helper()
	point := evaluate[[]float64](p, `(element => {
		element.scrollIntoView({block: 'nearest'});
		const box = element.getBoundingClientRect();
		const path = element.querySelector('path.wire');
		const points = path
			? Array.from({length: 50}, (_, i) => path.getPointAtLength(path.getTotalLength() * i / 50).matrixTransform(path.getScreenCTM()))
			: [{x: box.x + box.width / 2, y: box.y + box.height / 2}];
		return points.map(({x, y}) => [Math.round(x), Math.round(y)]).find(([x, y]) => element.contains(document.elementFromPoint(x, y))) ?? [];
	})(document.querySelector(%q))`, selector)
	if len(point) == 0 {
		p.t.Fatalf("%s is covered", selector)
	}
	p.do(chromedp.MouseClickXY(point[0], point[1]))
}

func (p tab) find(text string) {
	p.t.Helper()
	p.click("#search")
	p.do(chromedp.KeyEvent(text + "\r"))
}

func (p tab) screenshot(name string) {
	if *screenshots != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		check(p.t, err)
		testenv.WriteFile(p.t, filepath.Join(*screenshots, name+".png"), string(picture), 0o644)
	}
}
