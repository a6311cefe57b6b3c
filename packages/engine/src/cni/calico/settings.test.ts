import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { overlayOf } from '../../testing/overlay.ts';

const resource = (scenario, kind, spec, name = 'default') =>
  scenario.addToCluster('cniResources', { kind, name, spec });
const withPools = (scenario, fields) =>
  scenario.editCluster('cniResources', (all) =>
    all.map((one) => (one.kind === 'IPPool' ? { ...one, spec: { ...one.spec, ...fields } } : one)),
  );
const withAgent = (scenario, version, env?) =>
  scenario.updateCluster('pods', ({ name }) => name.startsWith('calico-node'), {
    containers: [{ name: 'calico-node', image: `calico/node:v${version}`, env }],
  });
const only = (scenario) => {
  const alarms = scenario.alarms();
  expect(alarms).toHaveLength(1);
  return alarms[0];
};

describe("Felix's tunnel switch", () => {
  const gone = () => capture('calico-vxlan-not-enabled-edited');

  it.each([
    ['its default before v3.23', gone, '{"vxlanEnabled":true}'],
    ['the environment', () => withAgent(gone(), '3.29.1', { FELIX_VXLANENABLED: 'false' }), 'FELIX_VXLANENABLED=true'],
    [
      "a node's own configuration",
      () => resource(gone(), 'FelixConfiguration', { vxlanEnabled: false }, 'node.node1'),
      'felixconfiguration/node.node1',
    ],
  ])('is named when it is off by %s', (_, scenario, command) => {
    const commands = commandsOf(only(scenario()), 'now');
    expect(commands).toContain(command);
    expect(commands).not.toContain('modprobe');
  });

  it('is not blamed for being unset where Felix follows the pools', () => {
    expect(textOf(only(withAgent(gone(), '3.29.1')))).not.toContain('vxlanEnabled');
  });

  it('is named for IPIP', () => {
    const scenario = resource(capture('calico-ipip-ipvs'), 'FelixConfiguration', { ipipEnabled: false })
      .update(EVERY_NODE, 'links', ({ name }) => name === 'tunl0', { up: false })
      .fail(overlayOf());
    expect(commandsOf(only(scenario), 'now')).toContain('{"ipipEnabled":true}');
  });

  it('may be off for a tunnel that no pool uses', () => {
    expect(resource(capture('calico-vxlan'), 'FelixConfiguration', { ipipEnabled: false }).diagnose().findings).toEqual(
      [],
    );
  });

  it('needs no tunnel address under eBPF', () => {
    const bare = () =>
      capture('calico-vxlan').remove(EVERY_NODE, 'addresses', ({ device }) => device === 'vxlan.calico');
    expect(bare().finding('tunnel-device-down')).toBeDefined();
    expect(resource(bare(), 'FelixConfiguration', { bpfEnabled: true }).finding('tunnel-device-down')).toBeUndefined();
  });
});

describe('settings that withhold routes', () => {
  const unrouted = () =>
    capture('calico-ipip-ipvs')
      .remove(EVERY_NODE, 'routes', ({ onlink }) => onlink)
      .fail(overlayOf());

  it.each([
    [
      'no BGP',
      (one) => withAgent(one, '3.24.5', { CALICO_NETWORKING_BACKEND: 'vxlan' }),
      'CALICO_NETWORKING_BACKEND=bird',
    ],
    ['no export', (one) => withPools(one, { disableBGPExport: true }), '"disableBGPExport":false'],
    [
      'no mesh',
      (one) => resource(one, 'BGPConfiguration', { nodeToNodeMeshEnabled: false }),
      '"nodeToNodeMeshEnabled":true',
    ],
  ])('are named, and no firewall: %s', (_, change, command) => {
    const finding = only(change(unrouted()));
    expect(commandsOf(finding, 'now')).toContain(command);
    expect(textOf(finding)).not.toContain('Admit');
  });

  it('are not blamed for a blocked tunnel while the routes are there', () => {
    const scenario = withPools(capture('calico-ipip-ipvs-protocol-blocked'), { disableBGPExport: true });
    expect(only(scenario).rule).toBe('tunnel-blocked');
  });

  it.each([{ disabled: true }, { disableBGPExport: true }])('do not include %j under VXLAN', (fields) => {
    expect(withPools(capture('calico-vxlan'), fields).diagnose().findings).toEqual([]);
  });
});

describe("a node's further ranges", () => {
  const affinity = (scenario, spec) =>
    resource(scenario, 'BlockAffinity', { node: 'node1', cidr: '10.233.91.0/26', state: 'confirmed', ...spec }, 'more');
  const withPod = (destination) =>
    capture('calico-vxlan').add('node1', 'routes', { destination, device: 'cali0123456789a' });
  const routed = (scenario, nodes, destination) =>
    scenario.add(nodes, 'routes', { destination, gateway: '10.233.90.64', device: 'vxlan.calico', onlink: true });

  it.each([
    ['a borrowed address', () => withPod('10.233.75.9/32'), '10.233.75.9/32'],
    ['a second block', () => affinity(withPod('10.233.91.5/32'), {}), '10.233.91.0/26'],
  ])('need a route on every peer: %s', (_, scenario, range) => {
    expect(routed(scenario(), ['master0', 'node2'], range).diagnose().findings).toEqual([]);
    const finding = only(routed(scenario(), 'master0', range));
    expect(finding).toMatchObject({ rule: 'peer-entry-missing', nodes: ['node2'] });
    expect(commandsOf(finding, 'now')).toContain(`ip route replace ${range} via 10.233.90.64`);
  });

  it.each([{ state: 'pending' }, { state: 'pendingDeletion' }, { deleted: 'true' }, { node: 'gone' }])(
    'need none for an affinity with %j',
    (spec) => expect(affinity(capture('calico-vxlan'), spec).diagnose().findings).toEqual([]),
  );
});

describe('a floating address', () => {
  it.each([
    ['3.18.6', 'can-reach=192.168.50.11'],
    ['3.29.1', 'kubernetes-internal-ip'],
  ])('is avoided under v%s by %s, since it shares its device', (version, method) => {
    const finding = only(withAgent(capture('calico-floating-address-edited'), version));
    expect(commandsOf(finding, 'now')).toContain(`IP=autodetect IP_AUTODETECTION_METHOD=${method}`);
  });
});

describe('a port that no agent has taken up', () => {
  it('is only a risk', () => {
    const { findings } = resource(capture('calico-vxlan'), 'FelixConfiguration', { vxlanPort: 8472 }).diagnose();
    expect(findings).toMatchObject([{ rule: 'tunnel-settings-differ', severity: 'info' }]);
  });
});
