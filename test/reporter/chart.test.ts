import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NETWORK_CONFIG_MAPS } from '@podpath/snapshot/parse';
import { VERSION } from '@podpath/snapshot/wire';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { readChecks } from '../../services/reporter/src/checks/settings.ts';
import { POLICY_RESOURCES } from '../../services/reporter/src/cluster/policy-resources.ts';
import { describeWith } from '../support/requirements.ts';
import { CHART, containerOf, helm, objectsIn, withFirstValues } from './chart.ts';

const VALUES = {
  url: 'https://podpath.example.com',
  token: 'the-token',
  image: { repository: 'example.test/reporter' },
};

const render = (values = {}) => helm('template', { ...VALUES, ...values });
const ofKind = (kind: string, values = {}) => objectsIn(render(values)).filter((object) => object.kind === kind);

const podsIn = (manifest: string) => objectsIn(manifest).flatMap(({ spec }) => spec?.template ?? []);
const DIGEST = `sha256:${'a'.repeat(64)}`;

describeWith({ programs: ['helm'] }, "the reporter's chart", () => {
  it("passes helm lint, and has the package's version", () => {
    for (const values of [{}, { ...VALUES, windows: { enabled: true } }])
      expect(helm('lint', values)).toContain('0 chart(s) failed');
    expect(parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'))).toMatchObject({
      version: VERSION,
      appVersion: VERSION,
    });
  });

  it.each([
    [{ url: '' }, 'url is needed'],
    [{ url: 'podpath.example.com' }, 'url'],
    [{ token: '' }, 'token or existingSecret is needed'],
    [{ existingSecret: 'mine' }, 'not both'],
    [{ image: { repository: '' } }, 'image.repository is needed'],
    [{ probes: { skip: ['ping'] } }, 'skip'],
    [{ image: { repository: 'x', digest: 'latest' } }, 'digest'],
    [{ serviceAccount: { create: false } }, 'serviceAccount.name is needed'],
    [{ distribution: 'openshift', serviceAccount: { create: false, name: 'mine' } }, 'daemonSetName is needed'],
    [{ distribution: 'openshift', serviceAccount: { daemonSetName: 'default' } }, 'cannot be `default`'],
    [{ distribution: 'openshift', serviceAccount: { name: 'default' } }, 'cannot be `default`'],
    [{ probes: { checks: [{ name: 'db', tcp: 'db' }] } }, 'tcp'],
    [{ probes: { checks: [{ name: 'db' }] } }, 'checks'],
    [
      {
        probes: {
          checks: [
            { name: 'db', dns: 'a' },
            { name: 'db', dns: 'b' },
          ],
        },
      },
      'two checks named db',
    ],
    [{ tokn: 'x' }, 'tokn'],
  ])('refuses %j', (values, message) => {
    expect(() => render(values)).toThrow(message);
  });

  it("gives the node reporter the user's checks, and lets the probe reach them", () => {
    const checks = [
      { name: 'db', tcp: 'db.example.com:5432' },
      { name: 'registry', http: 'https://r.example.com/v2/', statuses: [401] },
    ];
    const setting = (values) =>
      containerOf(render(values), 'podpath-node').env.find(({ name }) => name === 'PODPATH_CHECKS');
    const ports = (values) => ofKind('NetworkPolicy', values)[0].spec.egress.at(-1).ports;
    expect(readChecks(setting({ probes: { checks } }).value)).toMatchObject([{ port: 5432 }, { statuses: [401] }]);
    expect(ports({ probes: { checks } })).toContainEqual({ protocol: 'TCP' });
    expect(setting({})).toBeUndefined();
    expect(ports({})).not.toContainEqual({ protocol: 'TCP' });
  });

  it('asks for the least: no privileged pod, no host PID, no Secret, no write', () => {
    expect(render({ windows: { enabled: true } })).not.toMatch(/privileged|hostPID|hostIPC/);
    const [{ rules }] = ofKind('ClusterRole');
    expect(new Set(rules.flatMap(({ verbs }) => verbs))).toEqual(new Set(['get', 'list', 'watch']));
    expect(rules.flatMap(({ resources }) => resources).join()).not.toMatch(/secrets|\*/);
    expect(rules.find(({ resources }) => resources.includes('configmaps')).resourceNames).toEqual(NETWORK_CONFIG_MAPS);
  });

  it('grants what policies are judged from, unless they are turned off', () => {
    const paths = POLICY_RESOURCES.flatMap((resource) => resource.paths);
    const listable = (values) => {
      const [{ rules }] = ofKind('ClusterRole', values);
      return paths.filter((path) => {
        const [, group = '', plural] = /^\/(?:api|apis\/([^/]+))\/[^/]+\/(.+)$/.exec(path);
        return rules.some(
          (rule) => rule.apiGroups.includes(group) && rule.resources.includes(plural) && rule.verbs.includes('watch'),
        );
      });
    };
    const off = { policies: { enabled: false } };
    expect(listable({})).toEqual(paths);
    expect(listable(off)).toEqual(['/apis/apps/v1/daemonsets']);
    expect(containerOf(render(off), 'podpath-cluster').env).toContainEqual({
      name: 'PODPATH_POLICIES',
      value: 'false',
    });
  });

  it('gives the probe no token, and can do without NET_ADMIN', () => {
    const manifest = render({ node: { netAdmin: false } });
    expect(JSON.stringify(containerOf(manifest, 'podpath-probe'))).not.toMatch(/token|credentials/i);
    expect(containerOf(manifest, 'podpath-node').securityContext.capabilities).toEqual({ drop: ['ALL'] });
  });

  it("mounts Cilium's socket only when asked to", () => {
    expect(render()).not.toMatch(/\/run\/cilium|CILIUM_SOCKET/);
    const { env, volumeMounts } = containerOf(render({ node: { cilium: { enabled: true } } }), 'podpath-node');
    expect(env).toContainEqual({ name: 'PODPATH_CILIUM_SOCKET', value: '/host/run/cilium/cilium.sock' });
    expect(volumeMounts).toContainEqual({ name: 'cilium', mountPath: '/host/run/cilium', readOnly: true });
  });

  it('mounts an existing Secret instead of making one', () => {
    const values = { token: '', existingSecret: 'mine', existingSecretKey: 'podpath' };
    expect(ofKind('Secret', values)).toEqual([]);
    const [{ projected }] = ofKind('Deployment', values)[0].spec.template.spec.volumes;
    expect(projected.sources).toEqual([{ secret: { name: 'mine', items: [{ key: 'podpath', path: 'token' }] } }]);
  });

  it.each([
    [{}, 443],
    [{ url: 'http://[2001:db8::1]' }, 80],
    [{ url: 'https://podpath.example.com:8443/base' }, 8443],
    [{ probes: { egressTarget: 'example.com:853' } }, 853],
  ])('lets the egress probe out under default-deny with %j', (values, port) => {
    const [{ spec }] = ofKind('NetworkPolicy', values);
    expect(spec.egress.flatMap(({ ports }) => ports ?? [])).toContainEqual({ protocol: 'TCP', port });
  });

  it('lets the probe ask DNS pods on any port', () => {
    const [{ spec }] = ofKind('NetworkPolicy');
    expect(spec.egress.flatMap(({ ports }) => ports ?? [])).toContainEqual({ protocol: 'UDP' });
  });

  it('keeps the cluster reporter off a cordoned node', () => {
    const keys = ofKind('Deployment')[0].spec.template.spec.tolerations.map(({ key }) => key);
    expect(keys).toContain('node-role.kubernetes.io/control-plane');
    expect(keys).not.toContain(undefined);
    expect(keys).not.toContain('node.kubernetes.io/unschedulable');
  });

  const K3S = '/var/lib/rancher/k3s/agent/etc/cni/net.d';
  const [CNI, FLANNEL] = ['/etc/cni/net.d', '/run/flannel'];
  it.each([
    ['--kube-version=v1.33.1', {}, [CNI, FLANNEL, K3S]],
    ['--api-versions=v1/Node', {}, [CNI, FLANNEL]],
    ['--api-versions=v1/Node,k3s.cattle.io/v1', {}, [CNI, FLANNEL, K3S]],
    ['--kube-version=v1.33.1+k3s1', {}, [CNI, FLANNEL, K3S]],
    ['--kube-version=v1.33.1+rke2r1', {}, [CNI, FLANNEL]],
    ['--kube-version=v1.33.1-eks-1234abc', {}, [CNI]],
    ['--kube-version=v1.33.1-gke.100', {}, [CNI]],
    ['--set=distribution=k3s', {}, [CNI, FLANNEL, K3S]],
    ['--set=distribution=other', {}, [CNI, FLANNEL]],
    ['--set=distribution=openshift', {}, ['/etc/kubernetes/cni/net.d']],
    ['--set=distribution=openshift', { cni: CNI, k3sCni: K3S, flannel: FLANNEL }, [CNI, FLANNEL, K3S]],
    ['--kube-version=v1.33.1', { k3sCni: '/data/net.d', flannel: '' }, [CNI, '/data/net.d']],
    ['--kube-version=v1.33.1', { k3sCni: null }, [CNI, FLANNEL]],
  ])('makes only the folders that %s with %j can use', (flag, hostPaths, folders) => {
    const made = podsIn(helm('template', { ...VALUES, node: { hostPaths } }, [flag]))
      .flatMap(({ spec }) => spec.volumes)
      .flatMap(({ hostPath }) => (hostPath?.type === 'DirectoryOrCreate' ? hostPath.path : []));
    expect(new Set(made)).toEqual(new Set(['/run/podpath', ...folders]));
  });

  it("grants OpenShift's constraint to every pod's account, and only on OpenShift", () => {
    const manifest = helm('template', VALUES, ['--api-versions=security.openshift.io/v1']);
    const find = (kind) => objectsIn(manifest).find((object) => object.kind === kind);
    expect(find('Role').rules).toMatchObject([{ resourceNames: ['privileged'], verbs: ['use'] }]);
    const granted = find('RoleBinding').subjects.map(({ name }) => name);
    expect(granted).toEqual(['podpath-cluster', 'podpath-node']);
    for (const { spec } of podsIn(manifest)) {
      expect(granted).toContain(spec.serviceAccountName);
      expect(spec.containers[0].securityContext.seLinuxOptions).toEqual({ type: 'spc_t' });
    }
    expect(render()).not.toMatch(/openshift\.io|spc_t/);
  });

  it("pins each system's image by its own digest", () => {
    const manifest = render({ image: { repository: 'r', digest: DIGEST }, windows: { enabled: true } });
    const images = podsIn(manifest).map(
      ({ spec }) => `${spec.nodeSelector['kubernetes.io/os']} ${spec.containers[0].image}`,
    );
    expect(new Set(images)).toEqual(new Set([`linux r@${DIGEST}`, `windows r:${VERSION}-windows-ltsc2022`]));
  });

  it("labels everything, and keeps podpath's own labels and selectors", () => {
    const commonLabels = { team: 'net', tier: 'any', 'app.kubernetes.io/name': 'mine' };
    const manifest = render({ commonLabels, podLabels: { tier: 'pod' }, podAnnotations: { note: 'x' } });
    for (const { metadata, spec } of objectsIn(manifest)) {
      expect(metadata.labels).toMatchObject({ team: 'net', tier: 'any', 'app.kubernetes.io/name': metadata.name });
      expect(JSON.stringify(spec?.selector ?? {})).not.toContain('team');
    }
    for (const { metadata } of podsIn(manifest))
      expect(metadata).toMatchObject({ labels: { team: 'net', tier: 'pod' }, annotations: { note: 'x' } });
  });

  it('gives extra volumes to the reporters, and not to the probe', () => {
    const [volume, mount] = [
      { name: 'more', emptyDir: {} },
      { name: 'more', mountPath: '/more' },
    ];
    const holders = podsIn(render({ extraVolumes: [volume], extraVolumeMounts: [mount] })).flatMap(({ spec }) =>
      spec.volumes.some(({ name }) => name === 'more') ? spec.containers : [],
    );
    expect(holders.map(({ name }) => name)).toEqual(['node', 'cluster']);
    for (const { volumeMounts } of holders) expect(volumeMounts).toContainEqual(mount);
  });

  it('leaves the DaemonSets on the default account', () => {
    const accounts = podsIn(render()).map(({ spec }) => spec.serviceAccountName);
    expect(accounts).toEqual(['default', 'default', 'podpath-cluster']);
    expect(ofKind('ServiceAccount').map(({ metadata }) => metadata.name)).toEqual(['podpath-cluster']);
  });

  it("makes its service accounts, or uses the user's", () => {
    const made = ofKind('ServiceAccount', { serviceAccount: { daemonSetName: 'nodes', annotations: { note: 'x' } } });
    expect(made.map(({ metadata }) => [metadata.name, metadata.annotations.note])).toEqual([
      ['podpath-cluster', 'x'],
      ['nodes', 'x'],
    ]);
    const values = { serviceAccount: { create: false, name: 'mine' } };
    expect(ofKind('ServiceAccount', values)).toEqual([]);
    expect(ofKind('ClusterRoleBinding', values)[0].subjects).toMatchObject([{ name: 'mine' }]);
    expect(podsIn(render(values)).map(({ spec }) => spec.serviceAccountName)).toEqual(['default', 'default', 'mine']);
  });

  it.each([{}, { windows: { enabled: true }, serviceAccount: { annotations: { note: 'x' } } }])(
    "renders the same from the first release's values, with %j",
    (values) => {
      const kept = { ...VALUES, ...values, cluster: { tolerations: [] } };
      expect(objectsIn(helm('template', kept, [], withFirstValues(CHART)))).toEqual(objectsIn(render(kept)));
    },
  );
});
