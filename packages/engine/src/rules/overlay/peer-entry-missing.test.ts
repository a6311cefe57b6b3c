import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { overlayBetween, overlayOf, rewrite } from '../../testing/overlay.ts';

const RULE = 'peer-entry-missing';
const toRackB = overlayBetween('rack-a', 'rack-b');

/** The commands that restore traffic, without their alternatives. */
const firstCure = (finding) => commandsOf({ fix: finding.fix.filter(({ alternative }) => !alternative) }, 'now');

describe(RULE, () => {
  it('names the node that lost its routes, and puts each back', () => {
    const scenario = capture('routes-lost');
    expect(scenario.verdicts()).toEqual([`${RULE}: worker-1`]);
    expect(firstCure(scenario.finding(RULE)).split('\n')).toEqual([
      'ip route replace 10.244.0.0/24 via 10.244.0.0 dev flannel.1 onlink',
      'ip route replace 10.244.2.0/24 via 10.244.2.0 dev flannel.1 onlink',
    ]);
  });

  it.each([
    ['host-gw', 'pi-1', 'pi-3', '10.42.2.0/24 via 192.168.100.13'],
    ['calico-vxlan', 'node1', 'node2', '10.233.105.128/26 via 10.233.105.128 dev vxlan.calico onlink'],
    ['calico-ipip-ipvs', 'os-1', 'os-2', '10.233.90.64/26 via 192.168.120.12 dev tunl0 onlink'],
    ['cilium-vxlan-pasted', 'lab-w1', 'lab-w2', '10.0.1.0/24 via 10.0.2.12 dev cilium_host src 10.0.2.12 mtu 1450'],
  ])('knows the route of %s', (name, node, peer, route) => {
    const scenario = capture(name)
      .remove(node, 'routes', ({ destination }) => route.startsWith(destination))
      .fail(...overlayBetween(node, peer));
    expect(scenario.verdicts()).toEqual([`${RULE}: ${node}`]);
    expect(firstCure(scenario.finding(RULE))).toBe(`ip route replace ${route}`);
  });

  describe("under Cilium's tunnel, where only hosts need the routes", () => {
    const unrouted = () =>
      capture('cilium-vxlan-pasted').remove('lab-w1', 'routes', ({ destination }) =>
        /^10\.0\.[01]\.0\//.test(destination),
      );
    const broken = () =>
      unrouted()
        .probe('lab-w1', 'host-pod', 'fail', { to: 'lab-cp', address: '10.0.0.236' })
        .probe('lab-w1', 'host-pod', 'fail', { to: 'lab-w2', address: '10.0.1.145' })
        .probe('lab-w2', 'host-pod', 'ok', { to: 'lab-w1', address: '10.0.2.115' });

    it('names the node though its pods get through', () => {
      for (const scenario of [broken(), broken().live()]) {
        expect(scenario.alarms()).toMatchObject([
          { rule: RULE, nodes: ['lab-w1'], severity: 'critical', confidence: 'confirmed' },
        ]);
      }
      expect(firstCure(broken().finding(RULE)).split('\n')).toEqual([
        'ip route replace 10.0.0.0/24 via 10.0.2.12 dev cilium_host src 10.0.2.12 mtu 1450',
        'ip route replace 10.0.1.0/24 via 10.0.2.12 dev cilium_host src 10.0.2.12 mtu 1450',
      ]);
      expect(textOf(broken().finding(RULE))).toContain('hostNetwork pods need them');
    });

    it("takes in the host's services and its node ports", () => {
      const scenario = broken()
        .probe('lab-w1', 'host-service', 'fail', { address: '10.96.0.20' })
        .probe('lab-w2', 'nodeport', 'fail', { to: 'lab-w1', address: '192.168.40.11' });
      expect(scenario.verdicts()).toEqual([`${RULE}: lab-w1`]);
    });

    it("finds the router's address with every route gone", () => {
      const scenario = broken().remove('lab-w1', 'routes', ({ device }) => device === 'cilium_host');
      expect(firstCure(scenario.finding(RULE))).toContain('10.0.1.0/24 via 10.0.2.12 dev cilium_host');
    });

    it("works without the peers' ranges", () => {
      expect(broken().dropFromCluster('cniResources').verdicts()).toEqual([`${RULE}: lab-w1`]);
    });

    it('is a risk while no probe fails', () => expect(unrouted().finding(RULE)?.severity).toBe('info'));

    it('does not explain the failure of a host that has its routes', () => {
      const scenario = unrouted().probe('lab-w2', 'host-pod', 'fail', { to: 'lab-cp', address: '10.0.0.236' });
      expect(scenario.alarms().map(({ rule }) => rule)).toEqual(['unexplained-loss']);
    });

    it('is quiet without the routes of the host', () => {
      expect(broken().drop('lab-w1', 'routes').finding(RULE)).toBeUndefined();
    });
  });

  it.each([
    ['kubelets-flannel', '10.244.2.0/24', 'ip route add 10.244.2.0/24 dev cni0 src 10.244.2.1'],
    ['cilium-real', '10.244.1.0/24', 'ip route add 10.244.1.0/24 via 10.244.1.25 dev cilium_host src 10.244.1.25'],
  ])("puts back the route to a node's own pods in %s", (name, range, command) => {
    const unrouted = () => capture(name).remove('node-2', 'routes', ({ destination }) => destination === range);
    const scenario = unrouted().fail({ kind: ['pod', 'egress'], from: 'node-2' });
    expect(scenario.verdicts()).toEqual([`${RULE}: node-2`]);
    expect(firstCure(scenario.finding(RULE))).toBe(command);
    expect(unrouted().fail({ kind: 'egress', from: 'node-2' }).finding(RULE)).toBeUndefined();
  });

  it('gives a restored route the MTU that the others carry', () => {
    expect(firstCure(capture('cilium-real-routes-flushed').finding(RULE))).toMatch(/ mtu 1450$/);
  });

  it('undoes a replaced route by writing back the one that was there', () => {
    const scenario = capture('host-gw')
      .update('pi-1', 'routes', ({ destination }) => destination === '10.42.2.0/24', { gateway: '192.168.100.99' })
      .fail(...overlayBetween('pi-1', 'pi-3'));
    expect(scenario.finding(RULE)?.fix[0]?.undo).toEqual(['ip route replace 10.42.2.0/24 via 192.168.100.99 dev eth0']);
  });

  it.each(['pi-3', 'a-first'])(
    'leaves %s in another subnet to direct-route-dropped, under a CNI without a model',
    (name) => {
      const scenario = rewrite(capture('kube-router-subnets-no-overlay-edited'), (json) =>
        json.replace(/kube-?router|kube-bridge/gi, 'plain').replaceAll('pi-3', name),
      );
      scenario.update(EVERY_NODE, 'routes', ({ protocol }) => protocol === '17', { protocol: 'static' });
      scenario.keepOnly(EVERY_NODE, 'routes', 'links', 'addresses', 'podAddresses');
      expect(scenario.verdicts()).toEqual([`direct-route-dropped: ${name}`]);
      expect(textOf(scenario.finding('direct-route-dropped'))).toContain('VXLAN, Geneve or IPIP');
    },
  );

  it("knows the one route of flannel's WireGuard", () => {
    const scenario = capture('flannel-wireguard')
      .remove('site-2', 'routes', ({ destination }) => destination === '10.42.0.0/16')
      .fail(overlayOf('site-2'));
    expect(firstCure(scenario.finding(RULE))).toBe('ip route replace 10.42.0.0/16 dev flannel-wg');
  });

  it('finds a lost IPv6 neighbour', () => {
    const scenario = capture('dual-stack')
      .remove('ds-1', 'neighbours', ({ address }) => address === 'fd00:10:244:1::')
      .fail(...overlayBetween('ds-1', 'ds-2').map((filter) => ({ ...filter, family: 6 as const })));
    expect(scenario.verdicts()).toEqual([`${RULE}: ds-1`]);
    expect(firstCure(scenario.finding(RULE))).toContain('to fd00:10:244:1:: lladdr c6:19:fe:ea:75:17 dev flannel-v6.1');
  });

  it('finds an FDB entry that leads elsewhere', () => {
    const scenario = capture('jumbo-nftables')
      .update('rack-a', 'fdb', ({ destination }) => destination === '10.20.0.12', { destination: '10.20.0.99' })
      .fail(...toRackB);
    expect(scenario.verdicts()).toEqual([`${RULE}: rack-a`]);
    expect(textOf(scenario.finding(RULE))).toMatch(/sends to 10.20.0.99 instead.*dst 10.20.0.12 self permanent/);
  });

  it('names every node where it does harm, even all', () => {
    const scenario = capture('jumbo-nftables')
      .remove(EVERY_NODE, 'fdb', ({ destination }) => destination)
      .fail(overlayOf());
    expect(scenario.verdicts()).toEqual([`${RULE}: rack-a, rack-b, rack-c`]);
  });

  it('is a second finding on a node whose MAC is wrong too', () => {
    const scenario = capture('upgrade-os-3-regressed').remove(
      'prod-3',
      'routes',
      ({ device }) => device === 'flannel.1',
    );
    expect(scenario.verdicts()).toEqual(['vtep-mac-mismatch: prod-3, prod-4', `${RULE}: prod-3`]);
  });

  it('accepts DirectRouting, with no setting at hand that says so', () => {
    const scenario = capture('upgrade-os-1-before')
      .edit(EVERY_NODE, 'routes', (routes) =>
        routes.map((route) =>
          route.onlink
            ? {
                destination: route.destination,
                gateway: `10.50.0.1${Number(route.gateway?.split('.')[2]) + 1}`,
                device: 'ens3',
              }
            : route,
        ),
      )
      .remove(EVERY_NODE, 'neighbours', ({ device }) => device === 'flannel.1')
      .remove(EVERY_NODE, 'fdb', ({ destination }) => destination);
    expect(scenario.withoutProbes().diagnose().findings).toEqual([]);
  });

  it('expects no entries for a node that is NotReady or has not joined', () => {
    const scenario = capture('jumbo-nftables')
      .addToCluster('nodes', {
        name: 'new',
        uid: '1',
        internalIps: ['10.20.0.14'],
        externalIps: [],
        podCidrs: ['10.244.3.0/24'],
        versions: {},
      })
      .kubeNode('rack-b', { ready: false })
      .remove(['rack-a', 'rack-c'], 'routes', ({ destination }) => destination === '10.244.1.0/24');
    expect(scenario.withoutProbes().finding(RULE)).toBeUndefined();
  });

  it('is a risk while traffic flows, and a warning where nothing tried the path', () => {
    const scenario = capture('jumbo-nftables').remove(
      'rack-a',
      'routes',
      ({ destination }) => destination === '10.244.1.0/24',
    );
    expect(scenario.finding(RULE)?.severity).toBe('info');
    expect(scenario.withoutProbes(toRackB[0]).withoutProbes(toRackB[1]).finding(RULE)).toMatchObject({
      severity: 'warning',
      confidence: 'likely',
    });
  });

  it('works from route tables alone, even from just one', () => {
    const scenario = capture('routes-lost').dropFromCluster().keepOnly(EVERY_NODE, 'routes');
    expect(scenario.verdicts()).toEqual([`${RULE}: worker-1`]);
    const single = capture('routes-lost')
      .kubeNode(EVERY_NODE, { podCidrs: [] })
      .keepOnly('worker-1', 'routes')
      .keepOnly(['cp-1', 'worker-2']);
    expect(single.verdicts()).toEqual([`${RULE}: worker-1`]);
  });

  it('does not read a table that was not collected as empty', () => {
    expect(capture('routes-lost').drop('worker-1', 'routes').finding(RULE)).toBeUndefined();
  });

  it('sees a lost FDB entry where nothing shows the MACs', () => {
    const scenario = capture('jumbo-nftables')
      .editCluster('nodes', (nodes) => nodes.map((node) => ({ ...node, annotations: undefined })))
      .keepOnly(EVERY_NODE, 'routes', 'fdb')
      .remove('rack-b', 'fdb', ({ destination }) => destination === '10.20.0.13')
      .fail(...overlayBetween('rack-b', 'rack-c'));
    expect(scenario.verdicts()).toEqual([`${RULE}: rack-b`]);
  });

  it('expects the routes that other nodes have, under a CNI without a model', () => {
    const scenario = rewrite(capture('host-gw'), (json) => json.replace(/flannel|k3s|cni0/gi, 'plain'))
      .drop(EVERY_NODE, 'subnetEnv')
      .remove('pi-2', 'routes', ({ destination }) => destination === '10.42.2.0/24')
      .fail(...overlayBetween('pi-2', 'pi-3'));
    expect(scenario.verdicts()).toEqual([`${RULE}: pi-2`]);
  });
});
