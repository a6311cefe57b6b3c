import type { CniFile } from '../wire/index.ts';
import { defined, isObject, type JsonObject, keepKeys, storable, tryJson, wordSet } from './json.ts';

/** In lower case, since plugins read keys in any case. Calico's file may also hold etcd keys and an API token. */
const CNI_KEYS = wordSet(`
  name type cniversion plugins delegate capabilities portmappings bandwidth mtu
  bridge isgateway isdefaultgateway forceaddress hairpinmode promiscmode ipmasq ipmasqnetwork snat vlan master mode
  subnetfile datadir ipam subnet ranges rangestart rangeend gateway routes dst gw dns nameservers search
  datastore_type nodename policy assign_ipv4 assign_ipv6 ipv4_pools ipv6_pools container_settings allow_ip_forwarding
  vxlan_vni vxlan_mac_prefix windows_use_single_network chaining-mode vethprefix enabled podsgenforcingmode
  clusternetwork delegates backend ingresspolicy
  policies additionalargs value settings exceptionlist exceptions destinationprefix needencap provideraddress
  apiversion endpointmacprefix loopbackdsr optionalflags`);

export function trimCniConfig(text: string): JsonObject | undefined {
  const config = keepKeys(tryJson(text), (key) => CNI_KEYS.has(key.toLowerCase()));
  return isObject(config) ? config : undefined;
}

/** A file of `/etc/cni/net.d`. */
export function parseCniFile(name: string, text: string): CniFile {
  return defined({ name: storable(name), config: trimCniConfig(text) });
}
