package change

import "github.com/aksle-dev/aksle/internal/arm"

// Immutable is the rule of KeepFixed.
var Immutable = arm.NewRule("immutable", 400, "PropertyChangeNotAllowed", arm.Reported,
	"A fixed property changes. Of a cluster: `dnsPrefix`, `nodeResourceGroup`, `enableRBAC`, the service CIDR, the DNS "+
		"address, the private setting, the Linux user and SSH key. "+
		"Of a pool: size, zones, `maxPods`, public IPs, priority and price, OS, disk size, type, subnets.")

// sameSetting takes an absent value and false for the same.
func sameSetting(a, b any) bool {
	return arm.Equal(a, b) || (a == nil || a == false) && (b == nil || b == false)
}

// KeepFixed refuses a change to any of the paths, which map to the targets that Azure names.
func (c Properties) KeepFixed(paths ...[2]string) error {
	for _, pair := range paths {
		path, target := pair[0], pair[1]
		if before, after := c.Old.Get(path), c.New.Get(path); !c.Creating() && !sameSetting(before, after) {
			return Immutable.Refuse(target, "%s is %v and cannot change to %v. Make a new resource instead.", path, Shown(before), Shown(after))
		}
	}
	return nil
}

// Shown words a value for a message.
func Shown(value any) any {
	if value == nil {
		return "unset"
	}
	return value
}
