// The files and firewall rules that flanneld writes on its node.
import { isIpv6, nthAddress, withPrefixOf } from '../network/addresses.ts';
import { writeFile } from '../sandbox/shell.ts';
import { ensureRule, fillChain } from './cni.ts';

export const CONFLIST = JSON.stringify(
  {
    name: 'cbr0',
    cniVersion: '1.0.0',
    plugins: [
      { type: 'flannel', delegate: { hairpinMode: true, isDefaultGateway: true } },
      { type: 'portmap', capabilities: { portMappings: true } },
    ],
  },
  null,
  2,
);

export function conflistFile(isK3s: boolean): string {
  const folder = isK3s ? '/var/lib/rancher/k3s/agent/etc/cni/net.d' : '/etc/cni/net.d';
  return writeFile(`${folder}/10-flannel.conflist`, CONFLIST);
}

export function subnetEnvFile(subnets: string[], networks: string[], mtu: number, masquerade: boolean): string {
  const ranges = subnets.flatMap((subnet, family) => {
    const prefix = isIpv6(subnet) ? 'FLANNEL_IPV6' : 'FLANNEL';
    return [`${prefix}_NETWORK=${networks[family]}`, `${prefix}_SUBNET=${withPrefixOf(subnet, nthAddress(subnet, 1))}`];
  });
  const lines = [...ranges, `FLANNEL_MTU=${mtu}`, `FLANNEL_IPMASQ=${masquerade}`];
  return writeFile('/run/flannel/subnet.env', `${lines.join('\n')}\n`);
}

export function firewallRules(network: string, subnet: string, masquerade: boolean): string[] {
  const [tool, multicast] = isIpv6(network) ? ['ip6tables', 'ff00::/8'] : ['iptables', '224.0.0.0/4'];
  const forward = '-m comment --comment "flanneld forward"';
  const masq = '-m comment --comment "flanneld masq"';
  const forwarding = [
    ...fillChain(tool, 'filter', 'FLANNEL-FWD', [
      `-s ${network} ${forward} -j ACCEPT`,
      `-d ${network} ${forward} -j ACCEPT`,
    ]),
    ensureRule(tool, 'filter', `FORWARD ${forward} -j FLANNEL-FWD`),
  ];
  if (!masquerade) return forwarding;
  return [
    ...forwarding,
    ...fillChain(tool, 'nat', 'FLANNEL-POSTRTG', [
      `-m mark --mark 0x4000/0x4000 ${masq} -j RETURN`,
      `-s ${network} -d ${network} ${masq} -j RETURN`,
      `-s ${network} ! -d ${multicast} ${masq} -j MASQUERADE --random-fully`,
      `! -s ${network} -d ${subnet} ${masq} -j RETURN`,
      `! -s ${network} -d ${network} ${masq} -j MASQUERADE --random-fully`,
    ]),
    ensureRule(tool, 'nat', `POSTROUTING ${masq} -j FLANNEL-POSTRTG`),
  ];
}
