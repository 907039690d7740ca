package arm

import (
	"crypto/sha256"
	"net/netip"
)

// PublicAddressType is the type of public IP addresses.
const PublicAddressType = "Microsoft.Network/publicIPAddresses"

// DocumentationAddress derives a stand-in for a public address from a seed. It lies in a range that is
// reserved for documentation, so it reaches nobody. Two seeds may give the same address.
func DocumentationAddress(seed string, v6 bool) string {
	digest := sha256.Sum256([]byte(seed))
	if v6 {
		return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 14: digest[0], 15: digest[1]}).String()
	}
	return netip.AddrFrom4([4]byte{198, 51, 100, 1 + digest[0]%254}).String()
}

// SubnetPrefixes returns a subnet's address ranges, from either of the fields that may hold them.
func SubnetPrefixes(subnet Doc) []string {
	if prefix := subnet.Text("properties.addressPrefix"); prefix != "" {
		return []string{prefix}
	}
	return subnet.Texts("properties.addressPrefixes")
}
