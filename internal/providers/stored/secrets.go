package stored

import (
	"regexp"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Azure returns these to nobody, not even to the caller who wrote them. A name cannot tell all that is secret,
// so this is not what protects a resource from its readers: its type's being Opaque is.
var writeOnlyName = regexp.MustCompile(`(?i)(password|secret|(shared|private|account|access|api)Key|sasToken|secureValue|customData)$`)

func hideWriteOnly(record *resource.Record, _ string, response arm.Doc) {
	if strings.HasSuffix(arm.Fold(record.Type), "/secrets") {
		response.Delete("properties.value")
	}
	hideTexts(response)
}

// hideTexts leaves alone flags, numbers and objects of such a name, which are settings or references.
func hideTexts(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			hideTexts(item)
		}
	case arm.Doc:
		for _, named := range value.Objects("secrets") {
			delete(named, "value")
		}
		for key, item := range value {
			if _, isText := item.(string); isText && writeOnlyName.MatchString(key) || arm.Same(key, "protectedSettings") {
				delete(value, key)
			} else if key != "tags" {
				hideTexts(item)
			}
		}
	}
}
