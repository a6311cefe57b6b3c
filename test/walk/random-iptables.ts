import type { IpFamily } from '@podpath/snapshot/wire';
import { socketAddress } from '../../packages/engine/src/walk/packet.ts';
import type { Dice } from './dice.ts';
import { cableAddress, DEVICES, everyAddress, FAMILIES, MARKS, PODS, PORTS, serviceAddresses } from './layout.ts';
import { randomPrefix } from './random-routing.ts';

const BUILT_IN = {
  raw: ['PREROUTING', 'OUTPUT'],
  mangle: ['PREROUTING', 'INPUT', 'FORWARD', 'OUTPUT', 'POSTROUTING'],
  filter: ['INPUT', 'FORWARD', 'OUTPUT'],
};
/** A chain leads only to later ones, since the kernel refuses loops. */
export const OWN_CHAINS = ['first', 'second', 'third'];

interface Context {
  dice: Dice;
  family: IpFamily;
  node: number;
}

/** Lines for `ipset restore`. */
export function randomIpsets(dice: Dice): string[] {
  const ofFamily = (family: IpFamily): string[] => {
    const address = (): string => dice.pick(everyAddress(family));
    const port = (): string => `${dice.pick(['tcp', 'udp'])}:${dice.pick(PORTS)}`;
    const sets = {
      nets: ['hash:net', () => randomPrefix(dice, family)],
      sockets: ['hash:ip,port', () => `${address()},${port()}`],
      flows: ['hash:ip,port,net', () => `${address()},${port()},${randomPrefix(dice, family)}`],
    } as const;
    return Object.entries(sets).flatMap(([name, [type, member]]) => [
      `create ${name}${family} ${type} family ${family === 4 ? 'inet' : 'inet6'}`,
      `flush ${name}${family}`,
      ...dice.upTo(name === 'nets' ? 4 : 20, () => `add ${name}${family} ${member()}`),
    ]);
  };
  return [
    ...FAMILIES.flatMap(ofFamily),
    'create ports bitmap:port range 0-65535',
    'flush ports',
    `add ports ${dice.pick(PORTS)}`,
  ];
}

function randomMatches({ dice, family }: Context, table: string, chain: string): string {
  const not = (): string => dice.maybe(0.2, '! ');
  const device = (): string => dice.pick([...DEVICES, 'eth+', 'cali+', 'lo']);
  const port = (): string => dice.pick([...PORTS.map(String), '8472', '1:1023', '1024:65535']);
  const transport = (): string => `-p ${dice.pick(['tcp', 'udp'])}`;
  const protocols = [
    () => `${not()}-p ${dice.pick(['tcp', 'udp'])}`,
    () => `${transport()} ${not()}--${dice.pick(['dport', 'dport', 'sport'])} ${port()}`,
    () => `${transport()} -m multiport ${not()}--${dice.pick(['dports', 'sports', 'ports'])} 80,8000:9000`,
    () => `-p tcp ${not()}${dice.pick(['--syn', '--tcp-flags SYN,ACK SYN,ACK', '--tcp-flags ALL NONE'])}`,
    () =>
      `-p ${family === 4 ? 'icmp --icmp-type' : 'icmpv6 --icmpv6-type'} ${dice.pick(['echo-request', 'echo-reply'])}`,
  ];
  const modules = [
    () => `-m mark ${not()}--mark ${dice.pick(MARKS)}${dice.maybe(0.5, '/0x3')}`,
    () => `-m connmark ${not()}--mark ${dice.pick([...MARKS, '0x0'])}`,
    () =>
      `-m conntrack ${not()}--ctstate ${dice.pick(['NEW', 'ESTABLISHED,RELATED', 'INVALID', 'DNAT', 'SNAT', 'UNTRACKED'])}`,
    () => `-m state --state ${dice.pick(['NEW', 'ESTABLISHED'])}`,
    () => `-m conntrack ${not()}--ctorigdst ${randomPrefix(dice, family)}`,
    () => `-m addrtype ${not()}--${dice.pick(['src', 'dst'])}-type LOCAL`,
    () => `-m set ${not()}--match-set nets${family} ${dice.pick(['src', 'dst'])}`,
    () =>
      `-m set ${not()}--match-set ${dice.pick([`sockets${family} dst,dst`, `flows${family} dst,dst,src`, 'ports dst'])}`,
    () => `-m comment --comment "not \\"-j DROP\\" ! -s"`,
    () => (chain === 'FORWARD' ? `-m physdev ${not()}--physdev-is-bridged` : ''),
    () =>
      table !== 'filter' && table !== 'nat' && chain === 'PREROUTING'
        ? `-m rpfilter ${dice.pick(['--invert', '--loose', '--validmark'])}`
        : '',
    () =>
      dice.maybe(
        0.3,
        dice.pick([
          '-m limit --limit 1000/second',
          '-m statistic --mode random --probability 0.5',
          '-m length --length 0:70',
        ]),
      ),
  ];
  return [
    dice.maybe(0.35, `${not()}-s ${randomPrefix(dice, family)}`),
    dice.maybe(0.35, `${not()}-d ${randomPrefix(dice, family)}`),
    dice.maybe(chain === 'OUTPUT' || chain === 'POSTROUTING' ? 0 : 0.25, `${not()}-i ${device()}`),
    dice.maybe(chain === 'INPUT' || chain === 'PREROUTING' ? 0 : 0.25, `${not()}-o ${device()}`),
    dice.maybe(0.4, dice.oneOf(...protocols)),
    dice.maybe(0.7, dice.oneOf(...modules)),
  ].join(' ');
}

function randomTarget({ dice, family }: Context, table: string, chain: string): string {
  const later = OWN_CHAINS.slice(OWN_CHAINS.indexOf(chain) + 1);
  const marking = (): string =>
    dice.pick([
      `-j MARK --${dice.pick(['set', 'or', 'xor'])}-mark ${dice.pick(MARKS)}`,
      `-j CONNMARK ${dice.pick([`--set-mark ${dice.pick(MARKS)}`, '--save-mark', '--restore-mark', '--restore-mark --nfmask 0x3 --ctmask 0x3'])}`,
    ]);
  const special = {
    raw: () => `-d ${dice.pick(everyAddress(family))} -j CT --notrack`,
    mangle: marking,
    filter: marking,
  };
  // A rejected ACK, the packet after those that are walked, would make a client report that it never connected.
  const refusals = ['-j DROP', ...(table === 'filter' ? ['-m conntrack --ctstate NEW -j REJECT'] : [])];
  const refusal = (): string => `-p ${dice.pick(['tcp', 'udp'])} ${dice.pick(refusals)}`;
  return dice.oneOf(
    () => dice.pick(['-j ACCEPT', '-j RETURN', '-j NFLOG', '']),
    () => (later.length > 0 ? `${dice.pick(['-j', '-g'])} ${dice.pick(later)}` : '-j RETURN'),
    special[table],
    table === 'mangle' ? marking : refusal,
  );
}

/** A rule may give each of `-d` and `-p` only once, so the target's own give way to the matches'. */
function joinRule(chain: string, matches: string, target: string): string {
  const [, option] = /^(-[dp]) \S+ /.exec(target) ?? [];
  const repeats = option !== undefined && matches.includes(`${option} `);
  return `-A ${chain} ${matches} ${repeats ? target.replace(/^\S+ \S+ /, '') : target}`;
}

function filteringTable(context: Context, table: string, isUsed: boolean): string[] {
  const { dice } = context;
  const rulesOf = (chain: string): string[] =>
    dice.upTo(isUsed ? 3 : 0, () =>
      joinRule(chain, randomMatches(context, table, chain), randomTarget(context, table, chain)),
    );
  const closed = BUILT_IN[table].filter(() => isUsed && table === 'filter' && dice.chance(0.15));
  return [
    `*${table}`,
    ...BUILT_IN[table].map((chain) => `:${chain} ${closed.includes(chain) ? 'DROP' : 'ACCEPT'} [0:0]`),
    ...OWN_CHAINS.map((chain) => `:${chain} - [0:0]`),
    ...[...BUILT_IN[table], ...OWN_CHAINS].flatMap(rulesOf),
    ...closed.flatMap((chain) => [
      `-A ${chain} -m conntrack --ctstate ESTABLISHED -j ACCEPT`,
      `-A ${chain} -p tcp -j ACCEPT`,
    ]),
    'COMMIT',
  ];
}

export function randomBackend(dice: Dice, family: IpFamily): string {
  const address = dice.chance(0.85) ? dice.pick(PODS).address[family] : cableAddress(family, 1 + dice.below(2), 0);
  return socketAddress(address, dice.pick(PORTS));
}

function natTable(context: Context, isUsed: boolean): string[] {
  const { dice, family, node } = context;
  const service = (address: string): string[] =>
    ['tcp', 'udp'].flatMap((protocol) => [
      ...dice.upTo(1, () => `-A services -d ${address} -j MARK --or-mark 0x4000`),
      `-A services -d ${address} -p ${protocol} -j DNAT --to-destination ${randomBackend(dice, family)}`,
    ]);
  const sourceNat = (): string => {
    const target = dice.pick([
      'MASQUERADE',
      'MASQUERADE',
      'RETURN',
      `SNAT --to-source ${cableAddress(family, node, dice.below(2))}`,
    ]);
    return `-A POSTROUTING ${randomMatches(context, 'nat', 'POSTROUTING')} -j ${target}`;
  };
  const rules = (): string[] => [
    '-A PREROUTING -j services',
    '-A OUTPUT -j services',
    ...serviceAddresses(family)
      .filter(() => dice.chance(0.8))
      .flatMap(service),
    ...dice.upTo(1, () => `-A services -d ${randomPrefix(dice, family)} -p tcp --dport 8080 -j REDIRECT --to-ports 80`),
    '-A POSTROUTING -m mark --mark 0x4000/0x4000 -j MASQUERADE',
    ...dice.upTo(2, sourceNat),
  ];
  return ['*nat', ':services - [0:0]', ...(isUsed ? rules() : []), 'COMMIT'];
}

/** Input for `iptables-restore`, which replaces every table. */
export function randomIptables(context: Context, hasNat: boolean): string[] {
  const tables = Object.keys(BUILT_IN).flatMap((table) => filteringTable(context, table, context.dice.chance(0.3)));
  return [...tables, ...natTable(context, hasNat)];
}
