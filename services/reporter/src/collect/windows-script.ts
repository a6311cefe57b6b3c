// Starting PowerShell costs about a second, so one run collects everything. It prints one JSON object, with each
// section's own JSON text or its error. Interfaces and routes take the shape of `ip -j`, so the same parsers read them.
// It has no double quotes, which do not survive a Windows command line, and it suits Windows PowerShell 5.1.

export const SECTIONS = ['hns-network', 'hns-endpoint', 'hns-policylist', 'ip-addr', 'ip-route', 'ip6-route'] as const;

export const BOOT_ID_SCRIPT = String.raw`(Get-ItemProperty 'HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters').BootId`;

export const COLLECT_SCRIPT = `
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$WarningPreference = 'SilentlyContinue'
try { [Console]::OutputEncoding = New-Object System.Text.UTF8Encoding $false } catch {}

function Read-Section($read) {
  try { @{ text = ConvertTo-Json -InputObject @(& $read) -Depth 20 -Compress } }
  catch { @{ error = $_.Exception.Message } }
}

function Read-Interfaces {
  $addresses = @(Get-NetIPAddress)
  Get-NetIPInterface | Group-Object InterfaceAlias | Sort-Object Name | ForEach-Object {
    $name = $_.Name
    $isUp = [string]$_.Group[0].ConnectionState -eq 'Connected'
    [ordered]@{
      ifname = $name
      flags = @(if ($isUp) { 'UP' })
      operstate = $(if ($isUp) { 'UP' } else { 'DOWN' })
      mtu = [Math]::Min([long]$_.Group[0].NlMtu, 65536)
      addr_info = @($addresses | Where-Object { $_.InterfaceAlias -eq $name } | Sort-Object IPAddress | ForEach-Object {
        $address = $_.IPAddress.Split('%')[0]
        $scope = switch -Regex ($address) { '^(127[.]|::1$)' { 'host' } '^(169[.]254[.]|fe80:)' { 'link' } default { 'global' } }
        [ordered]@{ local = $address; prefixlen = [int]$_.PrefixLength; scope = $scope }
      })
    }
  }
}

function Read-Routes($isIpv6) {
  Get-NetRoute | Where-Object { $_.DestinationPrefix.Contains(':') -eq $isIpv6 } |
    Sort-Object DestinationPrefix, InterfaceAlias | ForEach-Object {
      $route = [ordered]@{ dst = $_.DestinationPrefix; dev = $_.InterfaceAlias; metric = [int]$_.RouteMetric }
      if ($_.NextHop -notin '0.0.0.0', '::') { $route.gateway = $_.NextHop }
      $route
    }
}

ConvertTo-Json -Compress -InputObject @{
  'hns-network' = Read-Section { Get-HnsNetwork | Sort-Object ID }
  'hns-endpoint' = Read-Section { Get-HnsEndpoint }
  'hns-policylist' = Read-Section { Get-HnsPolicyList }
  'ip-addr' = Read-Section { Read-Interfaces }
  'ip-route' = Read-Section { Read-Routes $false }
  'ip6-route' = Read-Section { Read-Routes $true }
}`;
