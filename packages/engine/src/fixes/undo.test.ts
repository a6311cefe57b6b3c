// Runs the steps that patch Kubernetes objects, and then their undo, with a real shell, jq and kubectl.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { cniOf } from '../cni/index.ts';
import { effort } from '../testing/effort.ts';
import { CAPTURE_NAMES, capture } from '../testing/index.ts';
import { eksAddonSetting, fileEdit, rke2ChartSetting } from './index.ts';

const KUBECTL = readFileSync(new URL('../testing/kubectl.bash', import.meta.url), 'utf8');
const PATH = `${process.env.PODPATH_TOOLS_DIR ?? '/opt/podpath-tools'}/bin:${process.env.PATH}`;
const NO_SUCH_OBJECT = 44;
const TEXT = { purpose: 'now', title: 'Change it', disruption: 'None.' } as const;

/** Every value by its path. kubectl adds empty fields to what it prints, and those say nothing. */
function leavesOf(value, path = '') {
  if (value === null || value === undefined) return [];
  if (typeof value !== 'object') return [[path, value]];
  if (path.endsWith('.status')) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    leavesOf(item, `${path}.${path.endsWith('.env') ? (item?.name ?? key) : key}`),
  );
}

/** Runs scripts in turn on a folder of files, and gives the files after each. Undefined if one needs a missing object. */
function filesAfter(files: Record<string, string>, scripts: string[][], prelude = KUBECTL) {
  const folder = mkdtempSync(join(tmpdir(), 'podpath-undo-'));
  const root = join(folder, 'objects');
  try {
    mkdirSync(root);
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, name)), { recursive: true });
      writeFileSync(join(root, name), text);
    }
    const states: Record<string, string>[] = [];
    for (const lines of scripts) {
      const script = [prelude, 'set -o pipefail', ...lines.map((line) => `{ ${line}\n} || exit`)].join('\n');
      const { status, stderr } = spawnSync('bash', ['-c', script], {
        cwd: folder,
        env: { PATH, HOME: folder },
        encoding: 'utf8',
      });
      if (status === NO_SUCH_OBJECT) return undefined;
      expect(status, `${lines.join('\n')}\n${stderr}`).toBe(0);
      const paths = readdirSync(root, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ parentPath, name }) => join(parentPath, name));
      states.push(Object.fromEntries(paths.map((path) => [path.slice(root.length + 1), readFileSync(path, 'utf8')])));
    }
    return states;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Checks that the undo restores every object, and gives the values that the steps changed, by path. */
function changesBy(steps, objects) {
  const files = Object.fromEntries(
    objects.map((one) => [`${one.kind.toLowerCase()}/${one.metadata.name}`, JSON.stringify(one)]),
  );
  const states = filesAfter(files, [
    ...steps.map(({ commands }) => commands),
    ...steps.toReversed().map(({ undo = [] }) => undo),
  ]);
  if (!states) return undefined;
  const [before, changed, after] = [files, states[steps.length - 1], states.at(-1)].map((state) =>
    Object.fromEntries(Object.entries(state).flatMap(([name, text]) => leavesOf(JSON.parse(text), name))),
  );
  expect(after).toEqual(before);
  const paths = Object.keys({ ...before, ...changed }).filter((path) => before[path] !== changed[path]);
  return Object.fromEntries(paths.map((path) => [path, changed[path]]));
}

/** The objects behind a scenario's facts, with fields that podpath does not collect. */
function objectsOf({ cluster = {} }) {
  const listed = (fact) => (Array.isArray(cluster[fact]) ? cluster[fact] : []);
  const object = (apiVersion, kind, name, rest) => ({ apiVersion, kind, metadata: { name }, ...rest });
  const hidden = { name: 'IP', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } };
  const containerOf = ({ env = {}, args = [], ...rest }) => ({
    ...rest,
    args: [...args, '--v=2'],
    env: [...Object.entries(env).map(([name, value]) => ({ name, value })), ...('IP' in env ? [] : [hidden])],
  });
  const workloads = [
    ...listed('pods').map((pod) => ({ ...pod, name: pod.name.replace(/-\w+$/, '') })),
    ...listed('daemonSets'),
  ];
  return [
    ...listed('cniResources').map(({ kind, name, spec }) =>
      object('example.test/v1', kind, name, { spec: { ...spec, unseen: 1 } }),
    ),
    ...listed('configMaps').map(({ name, data }) =>
      object('v1', 'ConfigMap', name, { data: { ...data, unseen: '1' } }),
    ),
    ...listed('nodes').map(({ name, annotations }) => object('v1', 'Node', name, { metadata: { name, annotations } })),
    ...workloads.map(({ name, containers = [] }) =>
      object('apps/v1', 'DaemonSet', name, {
        spec: { template: { spec: { containers: containers.map(containerOf) } } },
      }),
    ),
  ];
}

const patching = (steps) =>
  steps.filter(
    ({ runOn, commands }) =>
      runOn === 'kubectl' &&
      commands.every((line) => !/helm |exec |debug /.test(line)) &&
      commands.some((line) => / (patch|set env|annotate|replace) /.test(line)),
  );

const some = (...values) => fc.constantFrom(undefined, ...values);
const calicoCluster = (hasOperator: boolean, isCollected: boolean) =>
  fc
    .record({
      cidrs: fc.shuffledSubarray(['10.233.64.0/18', '10.50.0.0/16', 'fd00:10::/64'], { minLength: 3 }),
      item: fc.record({ blockSize: some(24), natOutgoing: some('Disabled'), nodeSelector: some('zone == "a"') }),
      network: fc.record({
        mtu: some(1400),
        nodeAddressAutodetectionV4: some({ firstFound: true }, { cidrs: ['10.0.0.0/8'] }),
      }),
      felix: fc.record({
        vxlanPort: some(8472),
        featureDetectOverride: fc.constantFrom(
          'SNATFullyRandom=false',
          'ChecksumOffloadBroken=false,SNATFullyRandom=false',
        ),
      }),
      env: some({ IP: 'autodetect', IP_AUTODETECTION_METHOD: 'first-found' }),
      data: fc.record({ veth_mtu: some('1440') }),
    })
    .map((drawn) => {
      const { cidrs, item, network, felix, env, data } = JSON.parse(JSON.stringify(drawn));
      const ipPools = cidrs.map((cidr) => ({ cidr, encapsulation: 'VXLANCrossSubnet', ...item }));
      const pools = cidrs.map((cidr, index) => ({
        kind: 'IPPool',
        name: `pool-${index}`,
        spec: { cidr, vxlanMode: 'CrossSubnet', ipipMode: 'Never' },
      }));
      const installation = { kind: 'Installation', name: 'default', spec: { calicoNetwork: { ...network, ipPools } } };
      const scenario = capture('calico-vxlan')
        .editCluster('cniResources', () => [
          ...pools,
          { kind: 'FelixConfiguration', name: 'default', spec: felix },
          ...(hasOperator ? [installation] : []),
        ])
        .updateCluster('configMaps', ({ name }) => name === 'calico-config', {
          data: { calico_backend: 'vxlan', ...data },
        })
        .updateCluster('pods', ({ name }) => name.startsWith('calico-node'), {
          namespace: hasOperator ? 'calico-system' : 'kube-system',
          containers: [{ name: 'calico-node', image: 'calico/node:v3.29.1', env }],
        });
      const objects = objectsOf(scenario);
      if (!isCollected)
        scenario.removeFromCluster('cniResources', ({ kind }) => kind !== 'IPPool').dropFromCluster('configMaps');
      return { cni: cniOf(scenario.view()), objects };
    });

/** Each fix, and the only paths that it may change. */
const CALICO_FIXES = [
  [({ fixes }) => fixes.encapsulate(TEXT, false), /\.(vxlanMode|encapsulation)$/],
  [
    ({ fixes, view }) => fixes.masquerade([{ node: view.nodes[0], family: 4, address: '10.233.75.2' }]),
    /\.natOutgoing$/,
  ],
  [({ fixes }) => fixes.keepOffloadOff(), /\.featureDetectOverride$/],
  [({ fixes }) => fixes.setTunnel(TEXT, new Map([['port', 4790]])), /\.vxlanPort$/],
  [({ fixes }) => fixes.keepMtu(TEXT, { underlay: 1400, pods: 1350 }), /\.(mtu|veth_mtu)$/],
  [
    ({ fixes, attachments: [at] }) => fixes.useInterface([{ at, address: at.endpoint }], 'now'),
    /\.nodeAddressAutodetectionV4\.|\.env\.IP(_AUTODETECTION_METHOD)?\./,
  ],
] as const;

describe("a fix's undo restores each object that it patched", { timeout: 180_000 }, () => {
  it.each([
    [true, true],
    [true, false],
    [false, true],
    [false, false],
  ])('under Calico (operator: %s, settings collected: %s)', (hasOperator, isCollected) => {
    const property = fc.property(calicoCluster(hasOperator, isCollected), ({ cni, objects }) => {
      for (const [fixOf, meant] of CALICO_FIXES) {
        const steps = patching(fixOf(cni));
        // kubespray takes the MTU in its inventory alone.
        if (steps.length === 0 && !hasOperator && meant.test('.mtu')) continue;
        const changes = Object.entries(changesBy(steps, objects) ?? {});
        expect(changes).not.toEqual([]);
        expect(changes.filter(([path]) => !meant.test(path))).toEqual([]);
        expect(changes.some(([path]) => path.startsWith('installation/'))).toBe(
          hasOperator && !/Port|Override/.test(meant.source),
        );
        for (const [, flags] of changes.filter(([path]) => path.endsWith('Override'))) {
          expect(flags).toBe('SNATFullyRandom=false,ChecksumOffloadBroken=true');
        }
      }
    });
    fc.assert(property, { seed: 11, numRuns: effort(1, 3), endOnFailure: true });
  });

  it('in the diagnosis of every capture', () => {
    const tried = CAPTURE_NAMES.flatMap((name) => {
      const steps = patching(
        capture(name)
          .diagnose()
          .findings.flatMap(({ fix }) => fix),
      );
      return steps.flatMap((step) => changesBy([step], objectsOf(capture(name))) ?? []);
    });
    expect(tried.length).toBeGreaterThan(3);
  });

  it.each([
    [[]],
    [
      [
        {
          apiVersion: 'helm.cattle.io/v1',
          kind: 'HelmChartConfig',
          metadata: { name: 'chart' },
          spec: { valuesContent: 'a: 1' },
        },
      ],
    ],
  ])("in RKE2's chart values, starting from %j", (objects) => {
    const changes = changesBy([rke2ChartSetting(TEXT, 'chart', { mtu: 1400 })], objects);
    expect(Object.keys(changes ?? {})).toContain('helmchartconfig/chart.spec.valuesContent');
  });

  it("in an EKS add-on's values", () => {
    const aws = `aws() { if [ "$2" = describe-addon ]; then jq -Rs . objects/values; else printf %s "\${*: -1}" > objects/values; fi; }`;
    const values = '{"env":{"WARM_IP_TARGET":"5"}}';
    const { commands, undo = [] } = eksAddonSetting(TEXT, 'vpc-cni', { env: { POD_MTU: '1500' } });
    expect(filesAfter({ values }, [commands, undo], aws)).toEqual([
      { values: '{"env":{"WARM_IP_TARGET":"5","POD_MTU":"1500"}}' },
      { values },
    ]);
  });

  it.each([{}, { 'a.conf': 'old\n' }])('in a file, starting from %j', (files) => {
    const { commands, undo } = fileEdit('objects/a.conf', ['new']);
    expect(filesAfter(files, [commands, undo])).toEqual([expect.objectContaining({ 'a.conf': 'new\n' }), files]);
  });
});
