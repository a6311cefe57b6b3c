// The rules are on pi-2, which forwards TCP from 10.42.0.2, arriving on eth0, to port 80 of 10.42.1.2 behind cni0.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { podToPod, table, withRules } from '../testing/walks.ts';

const through = (rules, flow?) => podToPod(withRules('host-gw', 'pi-2', rules), 'pi-1', 'pi-2', flow);
const forwarding = (...rules: string[]) =>
  through({
    iptables: table('filter', rules.map((rule) => (rule.startsWith('-A') ? rule : `-A FORWARD ${rule}`)).join('\n')),
  });
const nftTable = (body: string, name = 'inet fence') => `table ${name} {\n${body}\n}`;
const nftChain = (rules: string, head = 'type filter hook forward priority filter; policy accept;') =>
  `chain edge {\n${head}\n${rules}\n}`;

describe('iptables rules', () => {
  it.each([
    ['-s 10.42.0.0/24 -p tcp -m tcp --dport 80 -j DROP', 'dropped'],
    ['-p tcp -m multiport --dports 22,70:90 -j REJECT --reject-with tcp-reset', 'dropped'],
    ['-m iprange --src-range 10.42.0.1-10.42.0.9 -j DROP', 'dropped'],
    ['-i eth+ ! -o eth+ -j DROP', 'dropped'],
    ['-m comment --comment "say \\"-j ACCEPT\\"" -j DROP', 'dropped'],
    ['-m comment --comment -j -j DROP', 'dropped'],
    ['-p udp -j DROP', 'delivered'],
    ['-m conntrack --ctstate INVALID -j DROP', 'delivered'],
    ['-m physdev --physdev-is-bridged -j DROP', 'delivered'],
    ['-p tcp -m tcp --dport 51820 -j DROP', 'delivered'],
    ['-p tcp -m tcp --sport 30000:50000 -j DROP', 'unknown'],
    ['-m geoip --source-country XX -j DROP', 'unknown'],
    ['-s x.x.x.x/32 -j DROP', 'unknown'],
    ['-m statistic --mode random --probability 0.10000000009 -j DROP', 'unknown'],
    ['-m set --match-set absent src -j DROP', 'unknown'],
    ['-j NFQUEUE --queue-num 1', 'unknown'],
    ['-p udp -m geoip --source-country XX -j DROP', 'delivered'],
    ['-m limit --limit 3/min -j LOG --log-prefix "[BLOCK] "', 'delivered'],
    ['-m limit --limit 3/min -j ACCEPT', 'delivered'],
    ['-m constructor --toString 1', 'delivered'],
  ])('%s: %s', (rule, outcome) => {
    expect(forwarding(rule).outcome).toBe(outcome);
  });

  it('names the rule, and the chains that led to it', () => {
    expect(
      forwarding('-p udp -j ACCEPT', '-j outer', '-A outer -g inner', '-A inner -p icmp', '-A inner -j REJECT').drop,
    ).toMatchObject({
      reason: 'firewall',
      action: 'reject',
      node: 'pi-2',
      backend: 'iptables',
      table: 'filter',
      chain: 'inner',
      rule: '-j REJECT',
      position: 2,
      path: ['FORWARD', 'outer', 'inner'],
      hook: 'forward',
      inDevice: 'eth0',
      outDevice: 'cni0',
      afterUnknown: false,
    });
  });

  it('returns from a goto to the chain before', () => {
    expect(forwarding('-j outer', '-A outer -g inner', '-A outer -j DROP', '-A inner -j RETURN').outcome).toBe(
      'delivered',
    );
  });

  it('is sure of a drop that comes either way', () => {
    const { drop } = forwarding('-m limit --limit 1/sec -j REJECT', '-j DROP');
    expect(drop).toMatchObject({ rule: '-j DROP', afterUnknown: false });
  });

  it('names the rule that it cannot judge', () => {
    const { hops } = forwarding('-m limit --limit 1/sec -j LOG', '-m owner --uid-owner 0 -j ACCEPT', '-j DROP');
    expect(hops.find(({ verdict }) => verdict === 'unknown').entry).toContain('--uid-owner');
  });

  it('ends a loop of chains, and a tree of them that doubles at each level', () => {
    const doubling = Array.from({ length: 40 }, (_, level) => `-A c${level} -j c${level + 1}`).flatMap((rule) => [
      rule,
      rule,
    ]);
    expect(forwarding('-j a', '-A a -j b', '-A b -j a').outcome).toBe('unknown');
    expect(forwarding('-j c0', ...doubling, '-A c40 -j RETURN').outcome).toBe('unknown');
  });

  it('finds a drop in the other backend', () => {
    const scenario = withRules('host-gw', 'pi-2', { iptables: table('filter', '-A FORWARD -j ACCEPT') });
    scenario.set('pi-2', 'iptablesLegacy', [{ table: 'filter', name: 'FORWARD', policy: 'DROP', rules: [] }]);
    expect(podToPod(scenario, 'pi-1', 'pi-2').drop).toMatchObject({ backend: 'iptables-legacy', chain: 'FORWARD' });
  });

  it('does not judge a chain again in the listing of nftables', () => {
    const scenario = withRules('host-gw', 'pi-2', { iptables: table('filter', '-A FORWARD -j ACCEPT') });
    const hook = { type: 'filter', hook: 'forward', priority: 0, policy: 'drop' };
    scenario.set('pi-2', 'nftables', [
      { kind: 'chain', family: 'ip', table: 'filter', name: 'FORWARD', hook, rules: [] },
    ]);
    expect(podToPod(scenario, 'pi-1', 'pi-2').outcome).toBe('delivered');
  });
});

describe('nftables rules', () => {
  it.each([
    ['ip saddr . tcp dport { 10.42.0.0/24 . 70-90, 10.9.9.9 . 22 } drop', 'dropped'],
    [
      'iifname "eth*" oifname != { "eth0", "lo" } counter packets 1 bytes 2 reject with icmpx admin-prohibited',
      'dropped',
    ],
    ['ct state vmap { established : accept, new : drop }', 'dropped'],
    ['tcp flags syn / fin,syn,rst,ack log prefix "accept " flags all drop', 'dropped'],
    ['ip saddr & 255.255.255.0 == 10.42.0.0 drop', 'dropped'],
    ['meta mark set ip saddr map { 10.42.0.2 : 0x00000005 } meta mark & 0x00000004 != 0x00000000 drop', 'dropped'],
    ['tcp dport vmap { 22 : accept, * : drop }', 'dropped'],
    ['ip6 saddr != ::1 drop', 'delivered'],
    ['udp dport != 53 drop', 'delivered'],
    ['tcp flags syn tcp option maxseg size set rt mtu', 'delivered'],
    ['limit rate 3/minute burst 10 packets log prefix "drop"', 'delivered'],
    ['meta skuid 0 udp dport 53 drop', 'delivered'],
    ['meta skuid 0 drop', 'unknown'],
    ['tcp dport 80 add @flood { ip saddr limit rate over 10/second } drop', 'unknown'],
    ['@nh,72,8 0x6 drop', 'unknown'],
    ['ip saddr @absent drop', 'unknown'],
    ['queue to 3', 'unknown'],
  ])('%s: %s', (rule, outcome) => {
    expect(through({ nft: nftTable(nftChain(rule)) }).outcome).toBe(outcome);
  });

  it('runs chains by priority, and an accept ends only its own', () => {
    const marking = nftTable(
      nftChain('meta mark set 0x00000001 accept', 'type filter hook forward priority mangle; policy accept;'),
      'ip early',
    );
    const { drop } = through({ nft: `${nftTable(nftChain('meta mark 0x00000001 drop'))}\n${marking}` });
    expect(drop).toMatchObject({ backend: 'nftables', family: 'inet', table: 'fence', chain: 'edge' });
  });

  it('cannot tell the order of chains with one priority', () => {
    const nft = nftTable(nftChain('meta mark 0x00000001 drop'));
    expect(through({ nft, iptables: table('filter', '-A FORWARD -j MARK --set-xmark 0x1/0x1') }).outcome).toBe(
      'unknown',
    );
  });

  it.each([
    ['ip6 fence', '', 'type filter hook forward priority 0; policy drop;', 'delivered'],
    ['inet fence', 'flags dormant', 'type filter hook forward priority 0; policy drop;', 'delivered'],
    ['bridge fence', '', 'type filter hook output priority 0; policy drop;', 'dropped'],
    ['netdev fence', '', 'type filter hook ingress device "eth0" priority 0; policy drop;', 'dropped'],
    ['netdev fence', '', 'type filter hook ingress device "eth7" priority 0; policy drop;', 'delivered'],
    ['netdev fence', '', 'type filter hook ingress devices = { eth7, eth0 } priority 0; policy drop;', 'dropped'],
  ])('table %s { %s %s }: %s', (name, flags, head, outcome) => {
    expect(through({ nft: nftTable(`${flags}\n${nftChain('', head)}`, name) }).outcome).toBe(outcome);
  });
});

it('takes any text as a rule without throwing', () => {
  const words = `-m -j -g -p -s ! " --dport --ctstate --match-set --set-xmark --to-destination set tcp conntrack mark MARK DNAT
    ip saddr th dport meta ct state fib numgen mod vmap map dnat to jump drop . & | << == != / { } ( ) : , @a 1 1-2 0x 10.0.0.1 :: __proto__`;
  const rules = fc.array(
    fc
      .array(fc.oneof(fc.constantFrom(...words.split(/\s+/)), fc.string()), { maxLength: 12 })
      .map((parts) => parts.join(' ')),
  );
  const scenario = withRules('host-gw', 'pi-2', {});
  const hook = { type: 'filter', hook: 'forward', priority: 5, policy: 'accept' };
  fc.assert(
    fc.property(rules, (texts) => {
      scenario.set('pi-2', 'iptables', [{ table: 'filter', name: 'FORWARD', policy: 'ACCEPT', rules: texts }]);
      scenario.set('pi-2', 'nftables', [
        { kind: 'chain', family: 'ip', table: 'any', name: 'edge', hook, rules: texts },
      ]);
      expect(podToPod(scenario, 'pi-1', 'pi-2').hops.length).toBeGreaterThan(0);
    }),
  );
});
