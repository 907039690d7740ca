package stored

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const networkVersion = "2025-01-01"

func init() {
	declare(arm.PublicAddressType, networkVersion, admitPublicAddress)
	declareListing("Microsoft.Network/routeTables", "routes")
	declareListing("Microsoft.Network/networkSecurityGroups", "securityRules")
}

func admitPublicAddress(w *resource.Write) error {
	body := w.New.Body
	w.Keep("properties.ipAddress", arm.DocumentationAddress(w.New.UID, body.Is("properties.publicIPAddressVersion", "IPv6")))
	body.Default("sku.name", "Standard")
	body.Default("sku.tier", "Regional")
	body.Default("properties.publicIPAddressVersion", "IPv4")
	body.Default("properties.idleTimeoutInMinutes", 4)
	return nil
}

// declareListing declares a type whose children are also an array in its properties, as a route table's routes are.
func declareListing(name, children string) {
	inline := resource.Inline{Type: name + "/" + children}
	declare(name, networkVersion, inline.Split).Join = inline.Join
	declare(inline.Type, networkVersion, nil)
}
