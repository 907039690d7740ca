package manager

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const maxSegments = 40

var (
	pathMalformed = arm.NewRule("path-malformed", 400, "InvalidResourceId", arm.Inferred,
		"The path is not UTF-8, has over 40 segments, or has a slash in a name.")
	subscriptionMissing = arm.NewRule("subscription-missing", 404, "MissingSubscription", arm.Reported, "The path names no subscription.")
	notImplemented      = arm.NewRule("not-implemented", 400, "NotImplemented", arm.Own, "Aksle does not have the type or action.")
	wrongScope          = arm.NewRule("type-scope", 404, "InvalidResourceType", arm.Inferred, "The type cannot live at that scope.")
	wrongMethod         = arm.NewRule("method-unsupported", 405, "HttpMethodNotSupported", arm.Inferred,
		"The resource or list has no such method.")
)

// route is what a path names: a resource, a collection, an action on a resource, or (with no type) a provider's route.
type route struct {
	t          *resource.Type
	id         arm.ID // of the resource, or of the scope that a collection or route lies in
	collection bool
	action     *resource.Action
	args       []string
}

// PathOf returns the id that a URL names.
func PathOf(u *url.URL) (arm.ID, error) {
	segments := arm.Segments(u.Path)
	if u.RawPath == "" { // which it is unless something is escaped that need not be, such as a slash
		return arm.Join(segments), nil
	}
	// Some clients escape a whole scope, or a parent's path, as one segment.
	written := arm.Segments(u.EscapedPath())
	for i, segment := range written {
		if text, _ := url.PathUnescape(segment); strings.Contains(text, "/") && !isEscapedScope(written, i) { // the server has parsed it
			return "", pathMalformed.Refuse("", "No name in the path may hold a slash.")
		}
	}
	return arm.Join(segments), nil
}

func isEscapedScope(segments []string, i int) bool {
	return i == 0 || i >= 2 && i < len(segments)-1 && arm.Same(segments[i-2], "providers")
}

func pathSegments(path arm.ID) ([]string, error) {
	segments := arm.Segments(string(path))
	if len(segments) > maxSegments || !utf8.ValidString(string(path)) {
		return nil, pathMalformed.Refuse("", "The path must be UTF-8, with at most %d segments.", maxSegments)
	}
	return segments, nil
}

func findRoute(catalog *resource.Catalog, method string, segments []string) (route, error) {
	path := arm.Join(segments)
	if found := providerRoute(catalog, method, segments); found.action != nil {
		return found, nil
	}
	if path.Subscription() == "" {
		return route{}, subscriptionMissing.Refuse("", "The path %s names no subscription, and nothing that Aksle serves outside one.", path)
	}
	if t := catalog.Declared(path.Type()); t != nil {
		return resourceRoute(t, method, segments)
	}
	for _, typeOf := range []func(string) *resource.Type{catalog.Declared, catalog.Lookup} {
		if found := actionRoute(typeOf, method, segments); found.action != nil {
			return found, nil
		}
	}
	if t := catalog.Lookup(path.Type()); t != nil && method != http.MethodPost {
		return resourceRoute(t, method, segments)
	}
	namespace := arm.Namespace(path.Type())
	if namespace != "" && !strings.HasPrefix(arm.Fold(namespace), "microsoft.") && !catalog.Implements(namespace) {
		return route{}, arm.UnknownNamespace(namespace)
	}
	// Not 404, which clients would take for a missing resource, nor 501, which they would retry.
	return route{}, notImplemented.Refuse("", "Aksle does not implement %s %s.", method, path)
}

func actionRoute(typeOf func(name string) *resource.Type, method string, segments []string) route {
	for n := (len(segments) - 1) / 2 * 2; n >= 4; n -= 2 {
		id := arm.Join(segments[:n])
		if t := typeOf(id.Type()); t != nil {
			if action, args := matchAction(t.Actions, method, segments[n:]); action != nil {
				return route{t: t, id: id, action: action, args: args}
			}
		}
	}
	return route{}
}

func providerRoute(catalog *resource.Catalog, method string, segments []string) (best route) {
	for _, provider := range catalog.Providers {
		for i := range provider.Routes {
			action := &provider.Routes[i]
			if action.Method != method || !endsAlike(action.Path, segments) {
				continue
			}
			scope, rest := segments[:min(len(segments), 2)], segments
			pattern, scoped := strings.CutPrefix(action.Path, "**/")
			if split := len(segments) - strings.Count(pattern, "/") - 1; scoped && split >= 2 && split%2 == 0 &&
				arm.Same(segments[0], "subscriptions") {
				scope, rest = segments[:split], segments[split:]
			} else if scoped {
				continue
			}
			if args, ok := match(pattern, rest); ok && (best.action == nil || len(args) < len(best.args)) {
				best = route{id: arm.Join(scope), action: action, args: args}
			}
		}
	}
	return best
}

// endsAlike rules out most patterns by their last word.
func endsAlike(pattern string, segments []string) bool {
	word := arm.ID(pattern).Name()
	return word == "*" || len(segments) > 0 && arm.Same(word, segments[len(segments)-1])
}

func resourceRoute(t *resource.Type, method string, segments []string) (route, error) {
	if t.Nameless && len(segments)%2 == 1 {
		segments = append(slices.Clip(segments), "current")
	}
	r := route{t: t, id: arm.Join(segments), collection: len(segments)%2 == 1}
	allowed := method == http.MethodGet
	if r.collection {
		r.id = r.id.Child("-").Parent()
	} else {
		allowed = allowed || method == http.MethodHead || method == http.MethodPut || method == http.MethodDelete ||
			method == http.MethodPatch && t.Patch != resource.NoPatch
		if !inScope(t, r.id) {
			return route{}, wrongScope.Refuse("", "A resource of type %s cannot live at %s.", t.Name, r.id)
		}
	}
	if !allowed || t.Collection != nil && !r.collection {
		return route{}, wrongMethod.Refuse("", "%s is not a method of %s.", method, arm.Join(segments))
	}
	return r, nil
}

func inScope(t *resource.Type, id arm.ID) bool {
	top := id
	for range strings.Count(t.Name, "/") {
		top = top.Parent()
	}
	switch t.Scope {
	case resource.InGroup:
		return top.Type() == arm.GroupType
	case resource.InSubscription:
		return top.Type() == ""
	default:
		return true
	}
}

func matchAction(actions []resource.Action, method string, segments []string) (*resource.Action, []string) {
	for i := range actions {
		if actions[i].Method == method {
			if args, ok := match(actions[i].Path, segments); ok {
				return &actions[i], args
			}
		}
	}
	return nil, nil
}

// match compares segments with a pattern in any case, and returns those that "*" stood for.
func match(pattern string, segments []string) (args []string, ok bool) {
	if strings.Count(pattern, "/")+1 != len(segments) {
		return nil, false
	}
	for _, segment := range segments {
		var word string
		if word, pattern, _ = strings.Cut(pattern, "/"); word == "*" {
			args = append(args, segment)
		} else if !arm.Same(word, segment) {
			return nil, false
		}
	}
	return args, true
}

// permission is the name under which the request is authorised.
func (r route) permission(method string) string {
	switch {
	case r.t == nil:
		return r.action.Permission
	case r.action != nil:
		return r.action.PermissionFor(r.t.PermissionPrefix())
	case method == http.MethodGet, method == http.MethodHead:
		return r.t.PermissionPrefix() + "/read"
	case method == http.MethodDelete:
		return r.t.PermissionPrefix() + "/delete"
	}
	return r.t.PermissionPrefix() + "/write"
}
