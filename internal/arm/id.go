package arm

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/google/uuid"
)

// GroupType is the type of resource groups.
const GroupType = "Microsoft.Resources/resourceGroups"

// ID is the path of a resource, or of a scope above resources. Its case never matters.
type ID string

// GroupID returns the id of a resource group.
func GroupID(subscription, group string) ID {
	return ID("/subscriptions/" + subscription + "/resourceGroups/" + group)
}

// Segments splits a path, ignoring repeated slashes.
func Segments(path string) []string {
	return appendSegments(make([]string, 0, usualSegments), path) // inlined, so most callers keep the list on their stack
}

const usualSegments = 12

func appendSegments(segments []string, path string) []string {
	for segment := range strings.SplitSeq(path, "/") {
		if segment != "" {
			segments = append(segments, segment)
		}
	}
	return segments
}

// Join makes an id of segments.
func Join(segments []string) ID { return ID("/" + strings.Join(segments, "/")) }

// CleanID returns the id that a user's text names.
func CleanID(text string) ID { return Join(Segments(text)) }

// Key is the form under which equal ids are the same string.
func (id ID) Key() string { return Fold(string(id)) }

// Is reports whether two ids name the same thing.
func (id ID) Is(other ID) bool { return Same(string(id), string(other)) }

// Within reports whether id is scope or lies below it.
func (id ID) Within(scope ID) bool {
	if rest, ok := strings.CutPrefix(string(id), string(scope)); ok && (rest == "" || rest[0] == '/') {
		return true // as most are spelled, without folding
	}
	return strings.HasPrefix(id.Key()+"/", strings.TrimSuffix(scope.Key(), "/")+"/")
}

// Child returns the id below id that the segments name.
func (id ID) Child(segments ...string) ID { return id + Join(segments) }

// Name is the last segment.
func (id ID) Name() string { return string(id[strings.LastIndex(string(id), "/")+1:]) }

// Subscription returns the subscription's id, or "".
func (id ID) Subscription() string { return id.segmentAfter(0, "subscriptions") }

// Group returns the resource group's name, or "".
func (id ID) Group() string { return id.segmentAfter(2, "resourceGroups") }

// GroupID returns the id of the resource group that holds id.
func (id ID) GroupID() ID { return GroupID(id.Subscription(), id.Group()) }

func (id ID) segmentAfter(index int, word string) string {
	at := 0
	for segment := range strings.SplitSeq(string(id), "/") {
		switch {
		case segment == "":
			continue
		case at == index && !Same(segment, word):
			return ""
		case at > index:
			return segment
		}
		at++
	}
	return ""
}

// Parent returns what holds id: a resource, a group or a subscription. Above that it is "".
func (id ID) Parent() ID {
	s := Segments(string(id))
	s = s[:max(len(s)-2, 0)]
	if n := len(s); n >= 2 && Same(s[n-2], "providers") {
		s = s[:n-2]
	}
	if len(s) == 0 {
		return ""
	}
	return Join(s)
}

// Type returns the resource type that id names, or that it lists when it ends in a type's name.
// It is "" for a subscription and for a path that is not an id.
func (id ID) Type() string {
	s := Segments(string(id))
	name := ""
	for i := 0; i < len(s); i += 2 {
		switch {
		case i == 0 && Same(s[i], "subscriptions"):
		case i == 2 && name == "" && Same(s[i], "resourceGroups"):
			name = GroupType
		case Same(s[i], "providers") && i+2 < len(s) && !Same(s[i+2], "providers"):
			name = s[i+1]
		case name == "" || name == GroupType || Same(s[i], "providers"):
			return ""
		default:
			name += "/" + s[i]
		}
	}
	return name
}

// Names reports whether id is that of one resource of the type.
func (id ID) Names(resourceType string) bool {
	return len(Segments(string(id)))%2 == 0 && id.Subscription() != "" && Same(id.Type(), resourceType)
}

// Namespace returns the provider of a resource type.
func Namespace(resourceType string) string {
	namespace, _, _ := strings.Cut(resourceType, "/")
	return namespace
}

// ValidName reports whether ARM accepts name for a resource. Providers may be stricter.
func ValidName(name string) bool {
	return len([]rune(name)) <= 260 && name != "." && name != ".." &&
		!strings.ContainsAny(name, `<>%&:\?/`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// IsGUID reports whether text is a GUID in its usual form.
func IsGUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }

var groupName = regexp.MustCompile(`^[-_().\p{L}\p{Nd}]{0,89}[-_()\p{L}\p{Nd}]$`)

// ValidGroupName reports whether ARM accepts name for a resource group.
func ValidGroupName(name string) bool { return groupName.MatchString(name) }
