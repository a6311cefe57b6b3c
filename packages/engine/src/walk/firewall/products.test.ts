// Rule sets in the shapes that common programs give them. Each must be judged, never unknown.
import { describe, expect, it } from 'vitest';
import { podToPod, table, withRules } from '../testing/walks.ts';

const overVxlan = (rules) => podToPod(withRules('docker-forward-policy-harmless', 'kube-2', rules), 'kube-1', 'kube-2');

describe('firewalld', () => {
  const zones = (openPorts: string, trusted: string) => `table inet firewalld {
    chain mangle_PREROUTING {
      type filter hook prerouting priority mangle + 10; policy accept;
      jump mangle_PREROUTING_POLICIES
    }
    chain mangle_PREROUTING_POLICIES {
      iifname "eth0" return
    }
    chain nat_POSTROUTING {
      type nat hook postrouting priority srcnat + 10; policy accept;
      meta nfproto ipv4 oifname "ppp0" masquerade
    }
    chain filter_PREROUTING {
      type filter hook prerouting priority filter + 10; policy accept;
      icmpv6 type { nd-router-advert, nd-neighbor-solicit } accept
      meta nfproto ipv6 fib saddr . mark . iif oif missing drop
    }
    chain filter_INPUT {
      type filter hook input priority filter + 10; policy accept;
      ct state { established, related } accept
      ct status dnat accept
      iifname "lo" accept
      ct state invalid drop
      iifname "eth0" goto filter_IN_public
    }
    chain filter_IN_public {
      tcp dport 22 ct state { new, untracked } accept
      ip6 daddr fe80::/64 udp dport 546 accept
      tcp dport 21 ct helper set "helper-ftp-tcp"
      udp dport ${openPorts} accept
      meta l4proto { icmp, ipv6-icmp } accept
      reject with icmpx admin-prohibited
    }
    chain filter_FORWARD {
      type filter hook forward priority filter + 10; policy accept;
      ct state established,related accept
      ip6 daddr { ::/96, ::ffff:0.0.0.0/96, 2002::/24 } reject with icmpv6 addr-unreachable
      ip saddr ${trusted} accept
      reject with icmpx admin-prohibited
    }
  }`;

  it('closes the tunnel port', () => {
    expect(overVxlan({ nft: zones('4789', '10.244.0.0/16') }).drop).toMatchObject({
      chain: 'filter_IN_public',
      tunnel: 'vxlan',
      packet: { destinationPort: 8472 },
      afterUnknown: false,
    });
  });

  it('refuses to forward', () => {
    expect(overVxlan({ nft: zones('8472', '10.9.0.0/16') }).drop).toMatchObject({
      chain: 'filter_FORWARD',
      tunnel: undefined,
      afterUnknown: false,
    });
  });

  it('lets both through', () => {
    expect(overVxlan({ nft: zones('8000-9000', '10.244.0.0/16') }).outcome).toBe('delivered');
  });
});

describe('ufw', () => {
  const rules = (port: number) => `
    -A INPUT -j ufw-before-input
    -A INPUT -j ufw-after-logging-input
    -A ufw-before-input -i lo -j ACCEPT
    -A ufw-before-input -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
    -A ufw-before-input -m conntrack --ctstate INVALID -j DROP
    -A ufw-before-input -p icmp -m icmp --icmp-type 8 -j ACCEPT
    -A ufw-before-input -p udp -m udp --sport 67 --dport 68 -j ACCEPT
    -A ufw-before-input -j ufw-not-local
    -A ufw-before-input -j ufw-user-input
    -A ufw-not-local -m addrtype --dst-type LOCAL -j RETURN
    -A ufw-not-local -m limit --limit 3/min --limit-burst 10 -j LOG
    -A ufw-not-local -j DROP
    -A ufw-user-input -p tcp -m tcp --dport 22 -m conntrack --ctstate NEW -m recent --update --seconds 30 --hitcount 6 --name DEFAULT --rsource -j REJECT
    -A ufw-user-input -p udp -m udp --dport ${port} -j ACCEPT
    -A ufw-after-logging-input -m limit --limit 3/min --limit-burst 10 -j LOG --log-prefix "[UFW BLOCK] "`;
  const allowing = (port: number) => overVxlan({ iptables: table('filter', rules(port), { INPUT: 'DROP' }) });

  it('drops by its policy, until the port is allowed', () => {
    expect(allowing(53).drop).toMatchObject({ chain: 'INPUT', tunnel: 'vxlan', afterUnknown: false });
    expect(allowing(53).drop).not.toHaveProperty('rule');
    expect(allowing(8472).outcome).toBe('delivered');
  });
});

it("judges Docker's and Tailscale's rules", () => {
  const rules = `
    -A INPUT -j ts-input
    -A FORWARD -j ts-forward
    -A FORWARD -j DOCKER-USER
    -A FORWARD -m set --match-set docker-ext-bridges-v4 dst -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
    -A FORWARD -i docker0 ! -o docker0 -j ACCEPT
    -A DOCKER-USER -j RETURN
    -A ts-input -s 100.64.0.0/10 ! -i tailscale0 -j DROP
    -A ts-input -p udp -m udp --dport 41641 -j ACCEPT
    -A ts-forward -i tailscale0 -j MARK --set-xmark 0x40000/0xff0000
    -A ts-forward -m mark --mark 0x40000/0xff0000 -j ACCEPT
    -A ts-forward -s 100.64.0.0/10 -o tailscale0 -j DROP`;
  const ipsets = 'create docker-ext-bridges-v4 hash:net family inet\nadd docker-ext-bridges-v4 172.17.0.0/16';
  const nft = `table ip tailscale {
    chain forward {
      type filter hook forward priority -5; policy accept;
      iifname "tailscale0*" counter packets 0 bytes 0 meta mark set meta mark & 0xffff04ff | 0x00000400
      meta mark & 0x0000ff00 == 0x00000400 counter packets 0 bytes 0 accept
      oifname "tailscale0*" ip saddr 100.64.0.0/10 counter packets 0 bytes 0 drop
    }
  }`;
  expect(overVxlan({ iptables: table('filter', rules), ipsets, nft }).outcome).toBe('delivered');
  const { drop } = overVxlan({ iptables: table('filter', rules, { FORWARD: 'DROP' }), ipsets, nft });
  expect(drop).toMatchObject({ chain: 'FORWARD', afterUnknown: false });
});

it("judges kube-router's network policies", () => {
  const iptables = table(
    'filter',
    `
    -A FORWARD -m comment --comment "kube-router netpol" -j KUBE-ROUTER-FORWARD
    -A FORWARD -m mark --mark 0x20000/0x20000 -j ACCEPT
    -A KUBE-ROUTER-FORWARD -d 10.244.1.2/32 -m physdev --physdev-is-bridged -j KUBE-POD-FW-A
    -A KUBE-ROUTER-FORWARD -d 10.244.1.2/32 -j KUBE-POD-FW-A
    -A KUBE-POD-FW-A -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
    -A KUBE-POD-FW-A -d 10.244.1.2/32 -m addrtype --src-type LOCAL -j ACCEPT
    -A KUBE-POD-FW-A -j KUBE-NWPLCY-A
    -A KUBE-POD-FW-A -m mark ! --mark 0x10000/0x10000 -m limit --limit 10/min --limit-burst 10 -j NFLOG --nflog-group 100
    -A KUBE-POD-FW-A -m mark ! --mark 0x10000/0x10000 -j REJECT --reject-with icmp-port-unreachable
    -A KUBE-POD-FW-A -j MARK --set-xmark 0x0/0x10000
    -A KUBE-POD-FW-A -j MARK --set-xmark 0x20000/0x20000
    -A KUBE-NWPLCY-A -m set --match-set KUBE-SRC-A src -j MARK --set-xmark 0x10000/0x10000`,
  );
  const allowing = (source: string) =>
    overVxlan({
      iptables,
      ipsets: `create KUBE-SRC-A hash:ip family inet timeout 0\nadd KUBE-SRC-A ${source} timeout 0`,
    });
  expect(allowing('10.244.0.2').outcome).toBe('delivered');
  expect(allowing('10.244.0.9').drop).toMatchObject({ chain: 'KUBE-POD-FW-A', action: 'reject', afterUnknown: false });
});

describe('Calico', () => {
  const ipsets = (node: string) => `create cali40all-vxlan-net hash:net family inet\nadd cali40all-vxlan-net ${node}`;
  const iptables = [
    table(
      'raw',
      `
      -A PREROUTING -j MARK --set-xmark 0x0/0xf0000
      -A PREROUTING -i cali+ -j MARK --set-xmark 0x40000/0x40000
      -A PREROUTING -m mark --mark 0x40000/0x40000 -m rpfilter --validmark --invert -j DROP
      -A PREROUTING -p udp -m multiport --dports 4789 -j NOTRACK`,
    ),
    table(
      'filter',
      `
      -A INPUT -p udp -m multiport --dports 4789 -m set --match-set cali40all-vxlan-net src -m addrtype --dst-type LOCAL -j ACCEPT
      -A INPUT -p udp -m comment --comment "Drop VXLAN packets from non-allowed hosts" -m multiport --dports 4789 -m addrtype --dst-type LOCAL -j DROP
      -A FORWARD -o cali+ -g cali-tw
      -A cali-tw -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
      -A cali-tw -m conntrack --ctstate INVALID -j DROP
      -A cali-tw -j MARK --set-xmark 0x10000/0x10000
      -A cali-tw -m mark --mark 0x10000/0x10000 -j RETURN
      -A cali-tw -j DROP`,
    ),
    table(
      'nat',
      '-A POSTROUTING -o vxlan.calico -m addrtype ! --src-type LOCAL --limit-iface-out -m addrtype --src-type LOCAL -j MASQUERADE --random-fully',
    ),
  ].join('');
  const nft = `table ip calico {
    map cali-from-wl {
      type ifname : verdict
      elements = { "cali0123" : goto refuse }
    }
    chain refuse {
      counter packets 0 bytes 0 drop
    }
    chain raw-PREROUTING {
      type filter hook prerouting priority raw + 1; policy accept;
      iifname "cali*" counter packets 0 bytes 0 meta mark set meta mark | 0x00080000
      meta mark & 0x00080000 == 0x00080000 fib saddr . mark . iif oif 0 counter packets 0 bytes 0 drop
      meta l4proto ipencap fib daddr type local drop
      iifname vmap @cali-from-wl
    }
  }`;
  const knowing = (node: string) =>
    podToPod(withRules('calico-vxlan', 'node1', { iptables, nft, ipsets: ipsets(node) }), 'master0', 'node1');

  it('takes VXLAN only from the nodes that it knows', () => {
    expect(knowing('192.168.50.11').outcome).toBe('delivered');
    expect(knowing('192.168.50.13').drop).toMatchObject({ chain: 'INPUT', position: 2, afterUnknown: false });
  });
});
