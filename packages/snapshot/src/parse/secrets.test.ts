import { describe, expect, it } from 'vitest';
import { lines } from '../testing/captures.ts';
import * as parse from './index.ts';

const SECRET = 'hunter2';
const lastApplied = { 'kubectl.kubernetes.io/last-applied-configuration': SECRET };
const configMap = (name, data) => parse.trimConfigMap({ metadata: { name, annotations: lastApplied }, data })?.data;

describe('a planted secret is left out, and the settings beside it are kept:', () => {
  it('in the arguments of k3s', () => {
    const args = [
      'server',
      '--token',
      SECRET,
      '--flannel-external-ip',
      '--vpn-auth',
      `name=tailscale,joinKey=${SECRET}`,
      `--etcd-s3-session-token=${SECRET}`,
      '--kube-proxy-arg',
      'proxy-mode=ipvs',
      '--kube-apiserver-arg',
      `oidc-client-secret=${SECRET}`,
      '--docker',
      SECRET,
    ];
    const env = { K3S_VPN_AUTH: SECRET, K3S_NODE_NAME: 'a' };
    const annotations = {
      'k3s.io/node-args': JSON.stringify(args),
      'k3s.io/node-env': JSON.stringify(env),
      ...lastApplied,
    };
    expect(parse.trimNode({ metadata: { name: 'a', annotations } }).annotations).toEqual({
      'k3s.io/node-args':
        '["server","--flannel-external-ip","--vpn-auth","name=tailscale","--kube-proxy-arg","proxy-mode=ipvs","--docker"]',
      'k3s.io/node-env': '{"K3S_NODE_NAME":"a"}',
    });
  });

  it("in a pod's command and environment", () => {
    const container = {
      name: 'c',
      command: ['sh', '-c', `TOKEN=${SECRET} flanneld --ip-masq --etcd-password ${SECRET} -iface=eth1`],
      env: [
        { name: 'FELIX_TOKEN', value: SECRET },
        { name: 'FELIX_VXLANMTU', value: '1400' },
      ],
    };
    const containers = [{ name: 'c', args: ['--ip-masq', '-iface=eth1'], env: { FELIX_VXLANMTU: '1400' } }];
    const metadata = { name: 'canal', annotations: lastApplied, labels: { password: SECRET } };
    const spec = { containers: [container] };
    const pod = parse.trimPod({ metadata, spec });
    expect(pod.containers).toEqual(containers);
    expect(JSON.stringify(pod)).not.toContain(SECRET);
    expect(parse.trimDaemonSet({ metadata, spec: { template: { spec } } })).toEqual({
      namespace: 'default',
      name: 'canal',
      containers,
    });
  });

  it("in flannel's configuration, even a broken one", () => {
    const config = JSON.stringify({ Network: '10.0.0.0/8', backend: { type: 'wireguard', psk: SECRET } });
    expect(configMap('kube-flannel-cfg', { 'net-conf.json': config })).toEqual({
      'net-conf.json': '{"Network":"10.0.0.0/8","backend":{"type":"wireguard"}}',
    });
    expect(configMap('kube-flannel-cfg', { 'net-conf.json': config.slice(0, -1) })).toEqual({});
  });

  it('in other ConfigMaps', () => {
    const kubeadm = lines(
      'apiServer:',
      '  extraArgs:',
      `  - value: ${SECRET}`,
      'networking:',
      `  podSubnet: 10.0.0.0/8 # ${SECRET}`,
    );
    const corefile = lines(
      '.:53 {',
      '  route53 a.test {',
      `    aws_access_key id ${SECRET}`,
      '  }',
      '  forward . 192.0.2.1',
      '}',
      `b.test { etcd { credentials u ${SECRET} } }`,
    );
    expect(configMap('kubeadm-config', { ClusterConfiguration: kubeadm })).toEqual({
      ClusterConfiguration: lines('networking:', '  podSubnet: 10.0.0.0/8'),
    });
    expect(configMap('coredns', { Corefile: corefile })).toEqual({
      Corefile: lines('.:53 {', '  forward . 192.0.2.1', '}'),
    });
    expect(configMap('kube-proxy', { 'kubeconfig.conf': SECRET, 'config.conf': 'mode: ipvs' })).toEqual({
      'config.conf': 'mode: ipvs\n',
    });
    expect(configMap('cilium-config', { 'etcd-config': SECRET, mtu: '1400' })).toEqual({ mtu: '1400' });
    expect(configMap('my-app', { mtu: SECRET })).toBeUndefined();
  });

  it("in Calico's CNI file and resources", () => {
    const plugin = { type: 'calico', mtu: 1400, etcd_key: SECRET, policy: { type: 'k8s', k8s_auth_token: SECRET } };
    expect(parse.parseCniFile('10.conflist', JSON.stringify({ plugins: [plugin] })).config).toEqual({
      plugins: [{ type: 'calico', mtu: 1400, policy: { type: 'k8s' } }],
    });
    const peer = {
      kind: 'BGPPeer',
      metadata: { name: 'p', annotations: lastApplied },
      spec: { asNumber: 1, password: SECRET },
    };
    expect(parse.trimCniResource(peer)).toEqual({ kind: 'BGPPeer', name: 'p', spec: { asNumber: 1 } });
  });

  it("in WireGuard's keys", () => {
    const output = lines(
      'interface: wg0',
      `private key: ${SECRET}`,
      `peer: ${'p'.repeat(43)}=`,
      `preshared key: ${SECRET}`,
    );
    const state = parse.parseWireguard(output);
    expect(state.peers).toHaveLength(1);
    expect(JSON.stringify(state)).not.toContain(SECRET);
  });

  it('in an event that quotes a configuration', () => {
    const message = `Get https://u:${SECRET}@192.0.2.1 failed with {"etcd_key":"${SECRET}"}`;
    expect(parse.trimSandboxEvent({ reason: 'FailedCreatePodSandBox', message })?.message).toBe(
      'Get https://192.0.2.1 failed with {…}',
    );
  });
});

it.each([
  [parse.parseWireguard, `[Interface]\nPrivateKey = ${SECRET}`],
  [parse.parseHnsNetworks, `{"key": ${SECRET}}`],
])('an error quotes no secret (%#)', (parser, text) => {
  expect(() => parser(text)).toThrow(expect.objectContaining({ message: expect.not.stringContaining(SECRET) }));
});
