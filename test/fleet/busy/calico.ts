// The chains that Calico writes for a node's pods when it enforces policy over flannel, as in Canal. No policy is set.
import type { IptablesChain } from '@podpath/snapshot/wire';
import { shortHash } from '@podpath/snapshot/wire';

const note = (text: string): string => `-m comment --comment "${text}"`;
const ACCEPTED = '-m mark --mark 0x10000/0x10000';
const ALLOW = '-j MARK --set-xmark 0x10000/0x10000';

/** Calico marks each rule with a hash of its chain and place, which makes a node's rules costly to compress. */
function chain(name: string, rules: string[]): IptablesChain {
  const marked = rules.map((rule, index) => {
    const [, device = '', rest] = /^(-[io] \S+ |-p \S+ )?(.*)$/.exec(rule) ?? [];
    return `${device}${note(`cali:${shortHash(`${name} ${index} ${rule}`).slice(0, 16)}`)} ${rest}`;
  });
  return { table: 'filter', name, rules: marked };
}

function endpointChain(device: string, way: 'fw' | 'tw'): IptablesChain {
  const profile = way === 'fw' ? 'pro' : 'pri';
  const noTunnels = [
    `-p udp ${note('Drop VXLAN encapped packets originating in workloads')} -m multiport --dports 4789 -j DROP`,
    `-p ipencap ${note('Drop IPinIP encapped packets originating in workloads')} -j DROP`,
  ];
  return chain(`cali-${way}-${device}`, [
    '-m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT',
    '-m conntrack --ctstate INVALID -j DROP',
    '-j MARK --set-xmark 0x0/0x10000',
    ...(way === 'fw' ? noTunnels : []),
    ...['kns.default', 'ksa.default.default'].flatMap((name) => [
      `-j cali-${profile}-${name}`,
      `${note('Return if profile accepted')} ${ACCEPTED} -j RETURN`,
    ]),
    `${note('Drop if no profiles matched')} -j DROP`,
  ]);
}

/** A tree of two levels, by the first digit of each device's name. */
function dispatchChains(devices: readonly string[], name: string, flag: string, way: string): IptablesChain[] {
  const unknown = `${note('Unknown interface')} -j DROP`;
  const digits = [...new Set(devices.map((device) => device.charAt(4)))].sort();
  const leaf = (digit: string): IptablesChain =>
    chain(`${name}-${digit}`, [
      ...devices
        .filter((device) => device.charAt(4) === digit)
        .sort()
        .map((device) => `${flag} ${device} -g cali-${way}-${device}`),
      unknown,
    ]);
  return [
    chain(name, [...digits.map((digit) => `${flag} cali${digit}+ -g ${name}-${digit}`), unknown]),
    ...digits.map(leaf),
  ];
}

export const CALICO_FRAME: IptablesChain[] = [
  chain('cali-FORWARD', [
    '-j MARK --set-xmark 0x0/0xe0000',
    '-i cali+ -j cali-from-wl-dispatch',
    '-o cali+ -j cali-to-wl-dispatch',
  ]),
  ...['pri', 'pro'].flatMap((way) => [
    chain(`cali-${way}-kns.default`, [ALLOW, `${ACCEPTED} -j RETURN`]),
    chain(`cali-${way}-ksa.default.default`, [note('Profile ksa.default.default')]),
  ]),
];

export function podChainsOf(devices: readonly string[]): IptablesChain[] {
  return [
    ...dispatchChains(devices, 'cali-from-wl-dispatch', '-i', 'fw'),
    ...dispatchChains(devices, 'cali-to-wl-dispatch', '-o', 'tw'),
    ...devices.flatMap((device) => [endpointChain(device, 'fw'), endpointChain(device, 'tw')]),
  ];
}
