import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { describe, expect, it, onTestFinished } from 'vitest';
import { CaptureError } from '../capture/index.ts';
import { CAPTURES, captureOf, filesOf } from '../testing/captures.ts';
import { readBytes, readFiles, tarOf, under } from '../testing/inputs.ts';
import { readInput } from './index.ts';
import { INPUT_LIMITS } from './limits.ts';

const SMALL = filesOf('server-behind-nat-pasted');
const zipOf = (files) =>
  zipSync(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])));
const tarredWith = (option) => execFileSync('tar', [option, '-cf', '-', '-C', CAPTURES, 'server-behind-nat-pasted']);

describe('an archive', () => {
  it.each([
    ['tar', () => tarredWith('--format=gnu')],
    ['tar.gz', () => tarredWith('--gzip')],
    ['tar.xz', () => tarredWith('--xz')],
    ['zip', () => zipOf(under('a/b', { ...SMALL, '__MACOSX/cluster/._nodes.txt': '\0' }))],
    ['tar.gz in a zip', () => zipOf({ 'inner.tgz': tarredWith('--gzip') })],
  ])('gives the capture within: %s', async (_, make) => {
    expect((await readBytes(make())).capture).toEqual(captureOf(SMALL));
  });

  it.each(['--gzip', '--xz', '--format=gnu'])(
    'that is cut off is refused, and the next is read: %s',
    async (option) => {
      await expect(readBytes(tarredWith(option).subarray(0, 700))).rejects.toThrow('archive is damaged, cut off');
      expect((await readBytes(tarredWith(option))).capture.nodes.size).toBe(2);
    },
  );

  it('of another kind is named', async () => {
    await expect(readBytes(Buffer.from('28b52ffd00', 'hex'))).rejects.toThrow('it is packed with zstd');
  });

  it.each([
    [{ entries: 3 }, 'holds more than 3 files'],
    [{ unpackedBytes: 2 ** 20 }, 'unpacks to more than 1 MB'],
    [{ keptBytes: 2 ** 20 }, 'more than 1 MB besides its logs'],
    [{ outputs: 5 }, 'more than 5 outputs'],
  ])('is refused past the limit %o', async (limit, message) => {
    const archive = gzipSync(await tarOf({ ...SMALL, big: ' '.repeat(2 ** 21), paste: '$ ls\n'.repeat(6) }));
    await expect(readBytes(archive, { limits: { ...INPUT_LIMITS, ...limit } })).rejects.toThrow(message);
  });

  it.each([0, 100, 2 ** 21])('is refused if a zip entry of 1 MB declares %i bytes', async (size) => {
    const zip = Buffer.from(zipOf({ big: ' '.repeat(2 ** 20) }));
    const sizeInDirectory = zip.lastIndexOf('PK\x01\x02') + 24;
    zip.writeUInt32LE(size, sizeInDirectory);
    await expect(readBytes(zip)).rejects.toThrow('zip archive is damaged');
  });

  it('counts what a zip unpacks to, logs included', async () => {
    const zip = zipOf({ ...SMALL, 'var/log/messages': ' '.repeat(2 ** 21) });
    const limits = { ...INPUT_LIMITS, unpackedBytes: 2 ** 20 };
    await expect(readBytes(zip, { limits })).rejects.toThrow('unpacks to more than 1 MB');
  });

  it('keeps no log in memory', async () => {
    const archive = await tarOf({ ...SMALL, 'var/log/messages': ' '.repeat(2 ** 21) });
    const { account } = await readBytes(archive, { limits: { ...INPUT_LIMITS, keptBytes: 2 ** 20 } });
    expect(account.passedOver).toContainEqual({ source: 'input', reason: '1 other file of logs or pictures' });
  });

  it('is read or refused whatever its damage, and nothing is written', async () => {
    const empty = mkdtempSync(join(tmpdir(), 'podpath-archive-'));
    onTestFinished(() => rmSync(empty, { recursive: true }));
    const files = { ...SMALL, [`${empty}/absolute`]: 'x', [`${'../'.repeat(12)}${empty}/climbing`]: 'x' };
    const tar = await tarOf(files);
    const archives = [tar, gzipSync(tar), zipOf(files), tarredWith('--xz')];
    const flips = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...archives), flips, fc.option(fc.nat()), async (archive, changes, end) => {
        const bytes = Buffer.from(archive);
        for (const [at, value] of changes) bytes[at % bytes.length] = value;
        const damaged = bytes.subarray(0, end === null ? undefined : end % bytes.length);
        await readBytes(damaged).catch((error) => expect(error).toBeInstanceOf(CaptureError));
      }),
      { numRuns: 200 },
    );
    expect(readdirSync(empty)).toEqual([]);
  });
});

describe('a file with another name', () => {
  it.each(['calico-ipip-ipvs', 'flannel-wireguard', 'jumbo-nftables', 'windows-ip-masq-off', 'calico-vxlan-pasted'])(
    'is known by its content in %s',
    async (name) => {
      // The content of these does not tell which of two commands printed it, or for which device.
      const needsName = /ip6-rule|legacy|ethtool-i|pod-|cni\/|expected/;
      const files = Object.entries(filesOf(name)).filter(([path, text]) => !needsName.test(path) && /\w/.test(text));
      const renamed = files.map(([path, text], index) => [
        path.replace(/^cluster\/.*|[^/]+$/, `output-${index}`),
        text,
      ]);

      expect((await readFiles(Object.fromEntries(renamed))).capture).toEqual(captureOf(Object.fromEntries(files)));
    },
  );

  it("neither overrides a capture's own, nor causes an error", async () => {
    const strays = {
      'nodes/master/routes-yesterday.txt': 'default via 10.9.9.9 dev eth9',
      'nodes/master/iptables.txt': '*filter\n:INPUT DROP [0:0]',
      'nodes/master/core': '\0\0',
      'old-nodes.txt': 'NAME STATUS ROLES AGE VERSION\ngone Ready <none> 2d v1.20.0',
    };
    const { capture, account } = await readFiles({ ...SMALL, ...strays });

    expect(capture).toEqual(captureOf(SMALL));
    expect(account.passedOver.map(({ source }) => source)).toEqual(
      expect.arrayContaining(Object.keys(strays).map((path) => `input/${path}`)),
    );
  });

  it("does not excuse damage in a capture's own", async () => {
    await expect(readFiles({ 'x/nodes/a/ip-route': 'see above' })).rejects.toThrow('input/x/nodes/a/ip-route, line 1');
  });
});

it('refuses two captures of one node', async () => {
  const path = join(CAPTURES, 'server-behind-nat-pasted');
  await expect(readInput([{ path }, { path }])).rejects.toThrow('diagnose one at a time');
});

describe("a collector's report", () => {
  const own = {
    'ip-addr': '1: lo: <UP> mtu 65536\n2: eth0: <UP> mtu 1500\n    inet 10.0.0.1/24 scope global eth0\n',
    'ip-route': 'default via 10.0.0.254 dev eth0\n',
    'ip-rule': '0: from all lookup local\n',
    'iptables-save': '*filter\n:FORWARD DROP [0:0]\nCOMMIT\n',
    sysctl: 'net.ipv4.ip_forward = 1\n',
    'ethtool-k.cilium_vxlan': 'Features for cilium_vxlan:\ntx-checksumming: on\n',
  };
  const [addr, route, rule, iptables, sysctl, offloads] = Object.values(own);
  const markdown = (command, text) => `# ${command}\n\n\`\`\`\n${text}\n\`\`\`\n`;
  const bugtool = {
    'hostname.md': markdown('hostname', 'Node-1'),
    'ip-a.md': markdown('ip a', addr),
    'ip--4-r.md': route,
    'ip-rule.md': rule,
    'iptables-save--c.md': iptables,
    'sysctl--a.md': sysctl,
    'ethtool--k-cilium_vxlan.md': offloads,
  };

  it.each([
    [
      'sos',
      () =>
        under('sosreport-node-1-2026-01-01-abcdefg/sos_commands', {
          'host/hostname': 'node-1\n',
          'networking/ip_-d_address': addr,
          'networking/ip_route_show_table_all': route,
          'networking/ip_-4_rule_list': rule,
          'networking/iptables-save': iptables,
          'networking/ethtool_-k_cilium_vxlan': offloads,
          'networking/namespaces/cni-1/ip_netns_exec_cni-1_ip_route_show_table_all': 'default dev pod',
          'kernel/sysctl_-a': sysctl,
        }),
    ],
    [
      'Rancher',
      () =>
        under('node-1-2026-01-01_10_00_00', {
          'systeminfo/hostname': 'node-1\n',
          'systeminfo/sysctla': sysctl,
          'networking/ipaddrshow': addr,
          'networking/iproute': route,
          'networking/iprule': rule,
          'networking/iptablessave': iptables,
          'networking/ethtool': `--- cilium_vxlan\n${offloads}`,
        }),
    ],
    [
      'EKS',
      () => ({
        './kernel/uname.txt': 'Linux node-1 6.1.112 #1 SMP x86_64 GNU/Linux\n',
        './networking/ifconfig.txt':
          'lo: flags=1<UP>  mtu 65536\n\neth0: flags=1<UP>  mtu 1500\n        inet 10.0.0.1  netmask 255.255.255.0\n',
        './networking/iproute.txt': route,
        './networking/iprule.txt': rule,
        './networking/iptables-save.txt': iptables,
        './networking/iptables.txt': 'Chain INPUT (policy ACCEPT 0 packets, 0 bytes)',
        './sysctls/sysctl_all.txt': sysctl,
      }),
      'ethtool-k.cilium_vxlan',
    ],
    [
      "Cilium's bugtool",
      async () => ({ 'sysdump/cilium-bugtool-cilium-x.tar.gz': gzipSync(await tarOf(under('b/cmd', bugtool))) }),
    ],
  ])('of %s gives the facts of its node', async (name, files, lacking) => {
    const expected = Object.fromEntries(Object.entries(own).filter(([file]) => file !== lacking));
    const capture = captureOf(under('nodes/node-1', expected));
    // This collector runs `ifconfig` without -a.
    if (name === 'EKS') delete capture.nodes.get('node-1').facts.links;

    expect((await readFiles(await files())).capture).toEqual(capture);
  });

  it("of Cilium's sysdump gives the cluster's objects too", async () => {
    const { capture } = await readFiles(
      under('cilium-sysdump-20260101-100000', {
        'k8s-nodes-20260101-100000.yaml': 'apiVersion: v1\nitems:\n- metadata:\n    name: node-1\nkind: NodeList\n',
        'k8s-networkpolicies-20260101-100000.yaml':
          'apiVersion: networking.k8s.io/v1\nitems: []\nkind: NetworkPolicyList\n',
        ...under('cilium-bugtool-cilium-x-20260101-100000/cmd', bugtool),
      }),
    );

    expect(capture.cluster).toMatchObject({ nodes: [{ name: 'node-1' }], policies: [] });
    expect([...capture.nodes.keys()]).toEqual(['node-1']);
  });
});
