import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { CaptureError } from '../capture/index.ts';
import { captureOf, filesOf } from '../testing/captures.ts';
import { readBytes, readPaste } from '../testing/inputs.ts';

const NODES = [
  '$ kubectl get nodes -o wide',
  'NAME STATUS INTERNAL-IP EXTERNAL-IP',
  'a.example.test Ready 10.0.0.1 <none>',
  'b Ready 10.0.0.2 <none>',
];
const PODS = [
  '$ kubectl get pods,svc -A -o wide',
  'NAMESPACE NAME READY STATUS RESTARTS AGE IP NODE',
  'shop web-1 1/1 Running 0 2d 10.42.0.5 a.example.test',
  'shop web-2 1/1 Running 0 2d 10.42.1.5 b',
  'kube-system agent-1 1/1 Running 0 2d 10.0.0.2 b',
  '',
  'NAMESPACE NAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE',
  'shop web ClusterIP 10.43.7.7 <none> 80/TCP 2d',
];
const ROUTE = 'default via 10.0.0.254 dev eth0';
const readOf = ({ account }) => account.read.filter(({ node }) => node).map(({ node, what }) => `${node}: ${what}`);
const reasonsOf = ({ account }) => account.passedOver.map(({ reason }) => reason).join('\n');

const COMMANDS = {
  'ip-addr': 'ip -d a',
  'ip-link': 'ip -d l',
  'ip-route': 'ip r s t all',
  'ip6-route': 'ip -6 ro',
  'ip-rule': 'ip ru',
  'ip6-rule': 'ip -6 rule list',
  'ip-neigh': 'ip n',
  'bridge-fdb': 'bridge fdb show',
  sysctl: 'sysctl -a 2>/dev/null',
  ss: 'ss -tulpn',
  'wg-show': 'wg',
  ipvsadm: 'ipvsadm -L -n',
  'ipset-save': 'ipset save',
  'nft-ruleset': 'nft list ruleset',
  'pod-ip-addr': 'cat pod-ip-addr',
  'subnet.env': 'cat /run/flannel/subnet.env',
  'resolv.conf': 'cat /etc/resolv.conf',
  'cilium-status': 'cilium-dbg status',
  'cilium-ipcache': 'cilium-dbg bpf ipcache list',
  'cilium-tunnels': 'cilium bpf tunnel list',
  'cilium-metrics': 'cilium-dbg bpf metrics list',
};

function commandOf(path) {
  const [folder, node, ...rest] = path.split('/');
  const file = rest.join('/').replace(/\.(?:txt|json)$/, '');
  if (folder !== 'nodes') return `me@laptop:~$ ${folder === 'cluster' ? 'k get all -A -o json' : 'cat probes.csv'}`;
  const other = file.replace(/^ethtool-(.)\./, 'ethtool -$1 ').replace(/^cni/, 'cat /etc/cni/net.d');
  return `[me@${node} ~]$ sudo ${COMMANDS[file] ?? other}`;
}

/** In a paste, a command with no output is not taken for an empty table. */
function pastedFiles(name) {
  const isPasted = ([path, text]) => text.trim() !== '' && path !== 'expected.json';
  return Object.entries(filesOf(name)).filter(isPasted);
}

const asPaste = (files) => files.map(([path, text]) => `${commandOf(path)}\n${text.trimEnd()}\n`).join('');

it.each(['calico-ipip-ipvs', 'flannel-wireguard', 'jumbo-nftables', 'windows-ip-masq-off'])(
  'reads the facts of %s from one terminal session',
  async (name) => {
    const files = pastedFiles(name).map(([path, text]) => [path.replace(/hns-(\w+).*/, 'hns-$1'), text]);
    const paste = asPaste(files).replace(/sudo hns-(\w+)/g, 'Get-Hns$1 | ConvertTo-Json -Depth 20');

    expect((await readBytes(paste)).capture).toEqual(captureOf(Object.fromEntries(files)));
  },
);

describe('the node of an output', () => {
  it.each([
    ['a short name in the prompt', ['root@a:~# ip r', ROUTE], 'a.example.test'],
    ['a prompt without a user', ['b# ip r', ROUTE], 'b'],
    ['a prompt with blanks', ['a.example.test ~ # ip r', ROUTE], 'a.example.test'],
    ['ssh with a command', ['me@laptop:~$ ssh -i key -p 22 me@b "sudo ip route"', ROUTE], 'b'],
    ['ssh to an address', ['$ ssh 10.0.0.2 ip route', ROUTE], 'b'],
    ['a session of ssh', ['$ ssh b', 'Welcome to the machine!', '$ sudo -i', '# ip route', ROUTE], 'b'],
    ['kubectl debug', ['$ kubectl debug node/b -it --image=busybox', '/ # ip route', ROUTE], 'b'],
    ["a pod on the node's network", [...PODS, '$ k -n kube-system exec agent-1 -- ip r', ROUTE], 'b'],
    ['hostname', ['On one of them:', '$ hostname', 'b', '$ ip r', ROUTE], 'b'],
    ['its own address', ['$ ip route', `${ROUTE} src 10.0.0.2`], 'b'],
    ['a heading', ['Here are the routes on b:', '```', ROUTE, '```', 'Thanks!'], 'b'],
    ['a quoted mail', ['', '> root@b:~# ip r', `> ${ROUTE}`], 'b'],
    ['an indented block', ['I ran this:', '', '    root@b:~# ip r', `    ${ROUTE}`], 'b'],
  ])('comes from %s', async (_, lines, node) => {
    expect(readOf(await readPaste(...NODES, ...lines))).toEqual([`${node}: ip-route`]);
  });

  it.each([
    [['$ ip route', ROUTE], 'nothing says which node it is from'],
    [['$ ssh b', '$ exit', '$ ip route', ROUTE], 'nothing says which node it is from'],
    [['me@laptop:~$ ip route', ROUTE], 'laptop is not known as a node or a pod'],
    [[...PODS, '$ kubectl -n shop exec web-2 -- ip route', ROUTE], 'it ran in a pod'],
    [['root@b:~# ip netns exec blue ip route', ROUTE], 'podpath does not read'],
    [['root@b:~# ip route | head -1', ROUTE], 'only a part of ip-route'],
    [['root@b:~# ip route', ROUTE, '...'], 'only a part of ip-route'],
    [['root@b:~# ip route get 10.42.0.5', '10.42.0.5 via 10.0.0.1 dev eth0'], 'podpath does not read'],
    [['root@b:~# iptables-save -t nat', '*nat', 'COMMIT'], 'only a part of iptables-save'],
    [['root@b:~# iptables-save'], 'it has no output'],
    [['root@b:~# iptables-save', 'bash: iptables-save: command not found'], 'an error message'],
    [['root@b:~# iptables -L -v', 'Chain INPUT (policy ACCEPT 0 packets, 0 bytes)'], 'iptables-save'],
    [['On b:', ROUTE, 'On b:', 'default via 10.0.0.253 dev eth0'], 'has another ip-route of the same node'],
  ])('is not guessed, nor a part taken for the whole: %#', async (lines, reason) => {
    const input = await readPaste(...NODES, ...lines);

    expect(readOf(input)).toEqual([]);
    expect(reasonsOf(input)).toContain(reason);
  });
});

describe('a shell in another network namespace', () => {
  it.each([
    'nsenter -t 4242 -n',
    'sudo nsenter --target 4242 --net /bin/bash',
    'nsenter -n -t $(pgrep nginx | head -1)',
    'ip netns exec cni-x bash',
  ])('is not the node until exit: %s', async (command) => {
    const inside = [
      'root@b:~# ip r',
      'default dev pod',
      'And its rules are these:',
      'root@b:~# ip ru',
      '0: from all lookup local',
    ];
    const input = await readPaste(
      ...NODES,
      `root@b:~# ${command}`,
      ...inside,
      'root@a:~# ip r',
      ROUTE,
      'root@b:~# exit',
      'root@b:~# ip r',
      ROUTE,
    );

    expect(readOf(input)).toEqual(['a.example.test: ip-route', 'b: ip-route']);
    expect(reasonsOf(input).match(/a container that nothing places/g)).toHaveLength(2);
  });

  it.each(['nsenter -t 4242 -n ss', 'nsenter -t 1 -n bash'])('is not opened by %s', async (command) => {
    expect(readOf(await readPaste(...NODES, `root@b:~# ${command}`, 'root@b:~# ip r', ROUTE))).toEqual(['b: ip-route']);
  });
});

describe('several commands on one line', () => {
  it.each([
    'ssh a ip r; ssh b ip r',
    'ssh a ip ru; ip r',
    'for n in a b; do ssh $n ip r; done',
    'kubectl get nodes; kubectl -n myns get services',
    'kubectl get nodes && kubectl get pods -l app=web',
    'iptables-save -t filter; ip r',
    'ssh a "ip ru; ip r show dev eth0"',
  ])('are passed over: %s', async (line) => {
    const input = await readPaste(...NODES, `root@b:~# ${line}`, ROUTE);

    expect(readOf(input)).toEqual([]);
    expect(reasonsOf(input)).toContain('run these one at a time');
  });

  it.each(["ssh b 'ip ru; sudo ip route show table all'", 'ssh b ip ru; echo ---; ssh b ip r'])(
    'are read: %s',
    async (line) => {
      const input = await readPaste(...NODES, `$ ${line}`, '0: from all lookup local', ROUTE);

      expect(readOf(input)).toEqual(['b: ip-rule', 'b: ip-route']);
    },
  );
});

describe('a list of devices', () => {
  const IP = ['1: lo: <UP> mtu 65536', '2: eth0: <UP> mtu 1500', '    inet 10.0.0.2/24 scope global eth0'];
  const IFCONFIG = [
    'lo: flags=1<UP>  mtu 65536',
    '',
    'eth0: flags=1<UP>  mtu 1500',
    '        inet 10.0.0.2  netmask 255.255.255.0',
  ];

  it.each([
    ['root@b:~# ip -4 addr', IP, []],
    ['root@b:~# ip -f inet a', IP, []],
    ['On b:', IP, []],
    ['root@b:~# ifconfig', IFCONFIG, ['addresses']],
    ['On b:', IFCONFIG, ['addresses']],
    ['root@b:~# ifconfig -a', IFCONFIG, ['addresses', 'links']],
  ])('is whole only if no device can be missing: %s %#', async (above, lines, facts) => {
    const { capture } = await readPaste(...NODES, above, ...lines);

    expect(Object.keys(capture.nodes.get('b')?.facts ?? {}).sort()).toEqual(facts);
  });
});

it('reads the later of two runs in one session, and names the line of damage', async () => {
  const input = await readPaste(
    'root@b:~# ip r',
    'default dev old',
    'root@b:~# ip r',
    ROUTE,
    'root@b:~# ip ru',
    '0: from all',
  );

  expect(input.capture.nodes.get('b').facts.routes).toMatchObject([{ device: 'eth0' }]);
  expect(input.account.passedOver).toMatchObject([
    { line: 1, reason: 'input, line 3 has a later or fuller ip-route' },
    { line: 6, reason: expect.stringContaining('the rule has no action') },
  ]);
});

it('quotes no command line, which may hold a token', async () => {
  const input = await readPaste(
    ...NODES,
    '$ curl -H "Authorization: s3cret" 10.1.1.1',
    '^C',
    '$ login s3cret',
    's3cret',
  );

  expect(input.account.passedOver).toHaveLength(2);
  expect(JSON.stringify(input.account)).not.toContain('s3cret');
});

describe('a try by hand', () => {
  const IN_POD = '$ kubectl -n shop exec web-1 --';
  const TIMEOUT = 'curl: (28) Connection timed out after 3001 milliseconds';
  const loss = (percent) => `3 packets transmitted, 1 received, ${percent}% packet loss, time 2003ms`;
  const probesOf = ({ capture }) =>
    [...capture.nodes.values()].flatMap(({ facts }) =>
      facts.probes.map(({ kind, to, result }) => [kind, to, result].join(' ')),
    );

  it.each([
    [[`${IN_POD} curl -m 3 10.42.1.5:80`, TIMEOUT], ['pod b fail']],
    [[`${IN_POD} curl 10.42.1.5`, '<p>The request timed out, says this page.</p>'], ['pod b ok']],
    [[`${IN_POD} curl 10.42.1.5`, '{', '  "up": true', '}'], ['pod b ok']],
    [[`${IN_POD} curl -m3 10.42.1.5; echo`, TIMEOUT], ['pod b fail']],
    [[`${IN_POD} curl 10.42.1.5`, '^C'], ['pod b fail']],
    [[`${IN_POD} ping -c3 10.42.1.5`, loss(0)], ['pod-icmp b ok']],
    [[`${IN_POD} ping -c 3 10.42.1.5`, loss(100)], ['pod b fail']],
    [
      [`${IN_POD} ping 10.42.1.5`, loss(100), `${IN_POD} nc -z -v 10.42.1.5 80`, '10.42.1.5 (10.42.1.5:80) open'],
      ['pod-icmp b fail', 'pod b ok'],
    ],
    [[`${IN_POD} ping -M do -s 1400 10.42.1.5`, loss(100)], ['pod-large b fail']],
    [[`${IN_POD} curl http://web.shop.svc.cluster.local/`, TIMEOUT], ['service  fail']],
    [[`${IN_POD} curl web.shop`, 'curl: (6) Could not resolve host: web.shop'], ['dns  fail']],
    [
      [`${IN_POD} dig @10.42.1.5 example.com`, ';; connection timed out; no servers could be reached'],
      ['dns-direct b fail'],
    ],
    [[`${IN_POD} nslookup example.com`, "** server can't find example.com: SERVFAIL"], ['dns-upstream  fail']],
    [['root@a:~# curl -k https://10.43.7.7', TIMEOUT], ['host-service  fail']],
    [['root@a:~# ping b', loss(0)], ['host b ok']],
    [['root@a:~# curl 10.0.0.2:30080', TIMEOUT], ['nodeport b fail']],
    [[`${IN_POD} ping 192.0.2.1`, loss(100), 'root@a:~# ping 192.0.2.1', loss(0)], ['egress  fail']],
  ])('is a probe: %#', async (lines, probes) => {
    expect(probesOf(await readPaste(...NODES, ...PODS, ...lines))).toEqual(probes);
  });

  it.each([
    [[`${IN_POD} ping 10.43.7.7`, loss(100)], 'need not answer ping'],
    [[`${IN_POD} ping 10.42.1.5`, loss(33)], 'only some packets'],
    [[`${IN_POD} ping 192.0.2.1`, loss(100)], 'try the same on a.example.test itself'],
    [[`${IN_POD} curl 10.42.1.5`, 'curl: (7) Failed to connect to 10.42.1.5 port 80: Connection refused'], 'refused'],
    [[`${IN_POD} curl 10.9.9.9`, TIMEOUT], 'whose address 10.9.9.9 is'],
    [[`${IN_POD} curl 10.42.1.5`, 'sh: curl: not found'], 'does not show whether'],
    [[`${IN_POD} nslookup wbe`, "** server can't find wbe: NXDOMAIN"], 'no such name'],
    [['$ kubectl run t --rm -it --image=busybox -- ping 10.42.1.5', loss(100)], 'which node pod t is on'],
  ])('is none where it is unclear: %#', async (lines, reason) => {
    const input = await readPaste(...NODES, ...PODS, ...lines);

    expect(probesOf(input)).toEqual([]);
    expect(reasonsOf(input)).toContain(reason);
  });

  it.each([
    ['curl 10.42.1.5', 'It hangs forever.'],
    ['curl 10.42.1.5', '(hangs)'],
    ['curl 10.42.1.5', '<no output>'],
    ['curl -v 10.42.1.5', '* Connected to 10.42.1.5 port 80', TIMEOUT],
    ['curl -v 10.42.1.5', '* Connected to 10.42.1.5 port 80', '(hangs)'],
    ['curl -i 10.42.1.5', 'HTTP/1.1 200 OK', TIMEOUT],
    ['curl -s 10.42.1.5', 'command terminated with exit code 7'],
    ['nc -z 10.42.1.5 80', 'command terminated with exit code 1'],
    ['nc -z 10.42.1.5 80', 'The port is not open'],
    ['curl -s 10.42.1.5; echo $?', '28'],
    ['curl 10.42.1.5 > /dev/null', TIMEOUT],
    ['./try.sh', TIMEOUT],
  ])('is a doubt: %s, %s', async (command, ...output) => {
    const input = await readPaste(...NODES, ...PODS, `${IN_POD} ${command}`, ...output);

    expect(probesOf(input)).toEqual([]);
    expect(input.account.passedOver.filter(({ isDoubt }) => isDoubt)).toHaveLength(1);
  });

  it('is no doubt if its program is missing', async () => {
    const { account } = await readPaste(...NODES, ...PODS, `${IN_POD} curl 10.42.1.5`, 'sh: curl: not found');

    expect(account.passedOver.filter(({ isDoubt }) => isDoubt)).toEqual([]);
  });

  const withSymptom = (symptom) => readBytes([...NODES, ...PODS].join('\n'), { symptoms: [symptom] });

  it.each([
    ['pod:a:B', 'pod b fail'],
    ['POD:shop/web-1:10.42.1.5', 'pod b fail'],
    ['service:b:web', 'service  fail'],
    ['dns:web-2', 'dns  fail'],
  ])('may be stated as %s', async (symptom, probe) => {
    expect(probesOf(await withSymptom(symptom))).toEqual([probe]);
  });

  it.each([
    ['ping:a:b', 'KIND is one of pod,'],
    ['pod:a', 'TO is missing'],
    ['dns', 'FROM is missing'],
    ['pod:a:c', 'no node or pod c; its nodes include a.example.test, b'],
  ])('is refused as %s', async (symptom, message) => {
    await expect(withSymptom(symptom)).rejects.toThrow(message);
  });
});

it('reads any mix of lines from real pastes, or refuses it with a message', async () => {
  const real = [...NODES, ...PODS, ...asPaste(pastedFiles('server-behind-nat-pasted')).split('\n')];
  const odd = [
    '```',
    '$ ssh b',
    '$ exit',
    '/ # ping 10.42.1.5',
    '^C',
    'It is broken.',
    '...',
    '{',
    '}',
    '$ ip a | \\',
    '> ',
  ];
  const cut = fc
    .tuple(fc.constantFrom(...real), fc.nat(60), fc.string())
    .map(([line, at, text]) => line.slice(0, at) + text);
  const line = fc.oneof(fc.constantFrom(...real), fc.constantFrom(...odd), cut);
  await fc.assert(
    fc.asyncProperty(fc.array(line, { maxLength: 40, size: 'max' }), async (lines) => {
      const input = await readPaste(...lines).catch((error) => void expect(error).toBeInstanceOf(CaptureError));
      const items = input ? [...input.account.read, ...input.account.passedOver] : [];
      expect(items.filter(({ line = 1 }) => line < 1 || line > lines.length + 1)).toEqual([]);
    }),
    { numRuns: 300 },
  );
});
