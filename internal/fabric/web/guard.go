package web

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// policy lets the page load only its own files. With trusted types and none allowed, no script can turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard keeps other sites that are open in the operator's browser away from the fabric.
func guard(hosts []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !isOurHost(r, hosts):
			http.Error(w, "This server does not go by that name. To let it, start it with --allow-host NAME.", http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, "/api/") && isFromAnotherSite(r):
			http.Error(w, "Only the fabric's own page may ask for this.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOurHost stops DNS rebinding, in which another site points its own name at this address.
// The port is not compared, since an SSH tunnel changes it.
func isOurHost(r *http.Request, hosts []string) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	isHost := func(name string) bool { return name != "" && strings.EqualFold(name, strings.TrimSuffix(host, ".")) }
	if isHost("localhost") || slices.ContainsFunc(hosts, isHost) {
		return true
	}
	address, err := netip.ParseAddr(host)
	if err != nil {
		return false
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return address.IsLoopback() || local != nil && local.AddrPort().Addr().Unmap() == address
}

// isFromAnotherSite finds a request whose answer its sender cannot read, but which would still have the switches asked.
func isFromAnotherSite(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return site == "cross-site" || site == "same-site"
}
