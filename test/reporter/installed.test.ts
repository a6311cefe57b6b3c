// The reporters, started as the chart starts them, against a real API server and kube-proxy. `test/lab/real` runs their image.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROBE_KINDS } from '@podpath/snapshot/wire';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { CLUSTER } from '../../services/reporter/src/testing/stand-in-service.ts';
import { configMap, ECHO_PORT, INTERNET_NAME } from '../lab/cluster/addons.ts';
import { dualStack, INTERNET_ADDRESS, KUBECONFIG, Lab, NEEDS_CLUSTER, ref, waitFor } from '../lab/index.ts';
import { ensureWireguard, keysOf } from '../lab/network/wireguard.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/requirements.ts';
import { helm } from './chart.ts';
import { Fleet, REPORTER, ROOT, TOKEN } from './fleet.ts';
import { install } from './install.ts';

const PLANTED = 'planted-secret';
const PRESHARED_KEY = Buffer.alloc(32, 7).toString('base64');
const VALUES = {
  url: `http://${INTERNET_NAME}:8787`,
  token: TOKEN,
  image: { repository: 'example.test/podpath-reporter' },
  probes: { loadBalancer: `${INTERNET_ADDRESS}:${ECHO_PORT}` },
  cluster: { apiUrl: `https://${INTERNET_ADDRESS}:6443` },
};

async function plantSecrets({ cluster }: Fleet): Promise<void> {
  const { host, ref: node } = cluster.node('node-1');
  const args = [
    'server',
    '--token',
    PLANTED,
    '--vpn-auth',
    `name=tailscale,joinKey=${PLANTED}`,
    '--flannel-iface',
    'eth0',
  ];
  const annotations = {
    'k3s.io/node-args': JSON.stringify(args),
    'k3s.io/node-env': JSON.stringify({ K3S_TOKEN: PLANTED }),
  };
  await cluster.kube.patch(node, { metadata: { annotations } });
  const netConf = JSON.stringify({ Network: '10.244.0.0/16', Backend: { Type: 'vxlan', PSK: PLANTED } });
  await cluster.kube.apply(configMap('default', 'canal-config', { 'net-conf.json': netConf }));
  const env = [{ name: 'ETCD_PASSWORD', value: PLANTED }];
  const containers = [{ name: 'dns', image: 'example.test/dns', args: [`--token=${PLANTED}`], env }];
  await cluster.kube.apply({ ...ref('v1', 'Pod', 'node-local-dns-1', 'default'), spec: { containers } });
  const calico = { type: 'calico', policy: { type: 'k8s', k8s_auth_token: PLANTED }, etcd_key: PLANTED };
  await host.write('/etc/cni/net.d/90-calico.conflist', JSON.stringify({ name: 'k8s-pod-network', plugins: [calico] }));
  await host.write('/etc/cni/net.d/calico-kubeconfig', `token: ${PLANTED}`);
  await ensureWireguard(host, { device: 'wg0', address: '10.8.0.1/24', mtu: 1420, port: 51820 });
  await host.sh(
    `wg set wg0 peer ${keysOf('laptop').publicKey} preshared-key <(echo ${PRESHARED_KEY}) allowed-ips 10.8.0.2/32`,
  );
}

const programs = [...(NEEDS_CLUSTER.programs ?? []), 'helm', 'setpriv', 'wireguard-go', 'wg', 'ethtool', 'ipset', 'ss'];

describeWith({ root: true, programs }, 'the reporters, as installed', () => {
  const lab = new Lab();
  let fleet: Fleet;

  beforeAll(async () => {
    fleet = await Fleet.prepare(lab, dualStack(2));
    await plantSecrets(fleet);
    // No service has this address, so it is as dead as the real one would be without kube-proxy.
    const env = { KUBERNETES_SERVICE_HOST: '10.96.0.2' };
    await install(
      fleet.cluster,
      helm('template', { ...VALUES, windows: { enabled: true }, ca: fleet.cluster.kube.ca }),
      env,
    );
    await fleet.settle();
    await waitFor('the service to be planned', () => fleet.probes('node-2', { kind: 'service' }).length === 2);
    await fleet.settle();
  });

  afterAll(() => lab.close());

  it('send every kind of probe, over IPv4 and IPv6, and measure them', async () => {
    const kinds = (probes) => new Set(probes.map(({ kind }) => kind));
    const passing = fleet.probes('node-2', { result: 'ok' });
    expect(kinds(passing)).toEqual(new Set(PROBE_KINDS.filter((kind) => kind !== 'tunnel')));
    expect([...kinds(passing.filter(({ address }) => address?.includes(':')))].join(' ')).toBe(
      'dns-direct host host-pod host-service nodeport pod pod-icmp pod-large pod-udp service',
    );
    const { report } = fleet.service.received.findLast(({ source }) => source === 'node-2');
    const [sent, lost, rttMicros] = report.samples.peers['node-1'];
    expect(sent).toBeGreaterThan(lost);
    expect(rttMicros).toBeGreaterThan(0);
  });

  it("collect every fact with the chart's capabilities and service account, though the `kubernetes` service is dead", () => {
    for (const source of ['node-1', CLUSTER]) {
      expect(Object.entries(fleet.service.facts(source)).filter(([, fact]) => !Array.isArray(fact))).toEqual([]);
    }
    expect(fleet.service.entries(CLUSTER, 'info')).toMatchObject([
      { uid: expect.any(String), serviceCidrs: fleet.cluster.ranges.services },
    ]);
    expect(fleet.service.entries(CLUSTER, 'daemonSets').map(({ name }) => name)).toContain('podpath-node');
    expect(fleet.service.entries('node-1', 'wireguardPeers')).toHaveLength(1);
  });

  it('follow the API', async () => {
    await fleet.cluster.upgrade('node-2', { kernel: '7.0.0' });
    await expect
      .poll(() => fleet.service.entries(CLUSTER, 'nodes')[1].versions.kernel, { timeout: 60_000 })
      .toBe('7.0.0');
  });

  it('put no secret in a report, a dry run, a capture or a log', async () => {
    const { host } = fleet.cluster.node('node-1');
    const env = { KUBECONFIG, NODE_NAME: 'node-1', PODPATH_TOKEN: TOKEN, WG_HIDE_KEYS: 'never' };
    const podpath = [process.execPath, join(ROOT, 'dist/podpath.js')];
    const folder = join(scratchFolder('capture'), 'capture');
    const dryRun = (role: string) => host.run([...REPORTER, role, '--dry-run'], { env });
    const [ofNode, ofCluster] = await Promise.all([
      dryRun('node'),
      dryRun('cluster'),
      host.run([...podpath, 'capture', folder], { env }),
    ]);
    const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const outputs = {
      reports: JSON.stringify(fleet.service.received.map(({ report }) => report)),
      dryRuns: ofNode + ofCluster,
      capture: files.map((file) => readFileSync(join(file.parentPath, file.name), 'utf8')).join(),
    };
    for (const text of Object.values(outputs)) {
      // Each place where a secret was planted has been read.
      for (const neighbour of [
        '--flannel-iface',
        'canal-config',
        'node-local-dns-1',
        'k8s-pod-network',
        keysOf('laptop').publicKey,
      ]) {
        expect(text).toContain(neighbour);
      }
    }
    const everything = Object.values(outputs).join() + lab.logs(/podpath/, 1000);
    for (const secret of [PLANTED, PRESHARED_KEY, keysOf(host.name).privateKey, TOKEN])
      expect(everything).not.toContain(secret);

    const { stdout } = await host.attempt([...podpath, 'diagnose', folder, '--json']);
    expect(JSON.parse(stdout).findings.filter(({ severity }) => severity !== 'info')).toEqual([]);
  });

  it('still report with the overlay and DNS dead', async () => {
    await fleet.cluster.network.drop('node-2', '-p udp --dport 8472');
    await waitFor('the failure', () => fleet.probes('node-2', { kind: 'dns', result: 'fail' }).length > 0);
    expect(fleet.probes('node-2', { kind: 'pod', to: 'node-1', result: 'fail' })).not.toEqual([]);
    expect(fleet.probes('node-2', { kind: 'egress' })).toMatchObject([{ result: 'ok' }]);
  });

  it('stop cleanly on SIGTERM', async () => {
    const pods = ['podpath-cluster', 'podpath-node', 'podpath-probe'].map((name) =>
      fleet.cluster.workloads.pod(name, 'node-1'),
    );
    expect(await Promise.all(pods.map(({ processes }) => processes[0].stop()))).toEqual([0, 0, 0]);
  });
});
