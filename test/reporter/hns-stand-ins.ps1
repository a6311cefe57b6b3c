# The commands of a Windows host. HNS answers from a capture, whose folder is in $capture.
function Read-Captured($name) { Get-Content -Raw (Join-Path $capture "$name.json") | ConvertFrom-Json }

function Get-HnsNetwork { Read-Captured hns-network }
function Get-HnsEndpoint { Read-Captured hns-endpoint }
function Get-HnsPolicyList { Read-Captured hns-policylist }
function Get-ItemProperty { @{ BootId = 17 } }

function Get-NetIPInterface {
  [pscustomobject]@{ InterfaceAlias = 'vEthernet (Ethernet)'; NlMtu = 1500; ConnectionState = 'Connected' }
  [pscustomobject]@{ InterfaceAlias = 'vEthernet (Ethernet)'; NlMtu = 1500; ConnectionState = 'Connected' }
  [pscustomobject]@{ InterfaceAlias = 'Loopback Pseudo-Interface 1'; NlMtu = 4294967295; ConnectionState = 'Connected' }
}

function Get-NetIPAddress {
  [pscustomobject]@{ InterfaceAlias = 'vEthernet (Ethernet)'; IPAddress = '10.0.0.6'; PrefixLength = 24 }
  [pscustomobject]@{ InterfaceAlias = 'vEthernet (Ethernet)'; IPAddress = 'fe80::1%7'; PrefixLength = 64 }
  [pscustomobject]@{ InterfaceAlias = 'Loopback Pseudo-Interface 1'; IPAddress = '127.0.0.1'; PrefixLength = 8 }
}

function Get-NetRoute {
  [pscustomobject]@{ InterfaceAlias = 'vEthernet (Ethernet)'; DestinationPrefix = '0.0.0.0/0'; NextHop = '10.0.0.1'; RouteMetric = 256 }
  [pscustomobject]@{ InterfaceAlias = 'vEthernet (Ethernet)'; DestinationPrefix = '10.0.0.0/24'; NextHop = '0.0.0.0'; RouteMetric = 256 }
  [pscustomobject]@{ InterfaceAlias = 'vEthernet (Ethernet)'; DestinationPrefix = 'fe80::/64'; NextHop = '::'; RouteMetric = 256 }
}
