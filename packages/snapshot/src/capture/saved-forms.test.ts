import { describe, expect, it } from 'vitest';
import { captureOf, filesOf, lines } from '../testing/captures.ts';

const crlf = (text) => text.replace(/\r?\n/g, '\r\n');
const utf16 = (text) => Buffer.from(`\uFEFF${crlf(text)}`, 'utf16le');
const between = (before, after) => (text) => `${before}\n${text.replace(/\n?$/, '\n')}${after}`;

const FORMS = {
  CRLF: crlf,
  'a BOM': (text) => `\uFEFF${text}`,
  'UTF-16': utf16,
  'big-endian UTF-16': (text) => utf16(text).swap16(),
  'colour codes': (text) => text.replace(/\d+(?:\.\d+){3}/g, '\x1b[35m$&\x1b[0m'),
  'no final newline': (text) => text.trimEnd(),
  'blank lines around': (text) => `\n\n${text}\n\n`,
  'a code fence': between('```console', '```'),
  'a Debian prompt': between('\x1b]0;me@a: ~\x07me@a:~$ sudo show\n[sudo] password for me: ', 'me@a:~$ '),
  'a Red Hat prompt': between('[root@a ~]# show', '[root@a ~]# exit\nlogout'),
  'a SUSE prompt': between('a-1:/home/me # show', 'a-1:/home/me #'),
  'a bare root prompt': between('# ip show', '#'),
  'a container prompt': between('/ # show', 'bash-5.1#'),
  'a zsh prompt': between('(venv) me@laptop ~ % show', '➜  ~'),
  'a PowerShell prompt': (text) => utf16(between('PS C:\\Users\\me> show |\n>> more', 'PS C:\\Users\\me>')(text)),
};

// Between them, these hold every kind of file in every format.
const CAPTURES = [
  'calico-ipip-ipvs',
  'cilium-real-stale-ipcache',
  'flannel-wireguard',
  'jumbo-nftables',
  'windows',
  'calico-vxlan-pasted',
  'vxlan-over-wireguard-pasted',
];

describe.each(CAPTURES)('%s gives its clean result with', (name) => {
  const all = Object.entries(filesOf(name));
  const lastNode = all.findLast(([path]) => path.startsWith('nodes/'))[0].split('/')[1];
  const files = all.filter(([path]) => !path.startsWith('nodes/') || path.startsWith(`nodes/${lastNode}/`));
  const clean = captureOf(Object.fromEntries(files));

  it.each(Object.entries(FORMS))('%s', (_, save) => {
    expect(captureOf(Object.fromEntries(files.map(([path, text]) => [path, save(text)])))).toEqual(clean);
  });
});

describe('probes.csv', () => {
  const clean = captureOf({
    'probes.csv': lines('from,to,kind,result,address', 'a,b,pod,fail,10.0.0.2', 'a,,egress,ok,'),
  });

  it.each([
    [
      'semicolons and a title',
      'Probes, Tuesday;;;;\n;;;;\nfrom;to;kind;result;address\na;b;pod;fail;10.0.0.2\n;;;;\na;;egress;ok;',
    ],
    ['tabs and capitals', 'FROM\tTo\tKind\tResult\tAddress\nA\tB\tPod\tFAIL\t10.0.0.2\nA\t\tEgress\tOK'],
    ['quotes and spaces', 'sep=,\n"from","to","kind","result","address"\n"a", b ,pod,"fail",10.0.0.2\na,,egress,ok'],
    ['other columns', 'note,result,kind,address,to,from\n"two\nlines",fail,pod,10.0.0.2,b,a\n,ok,egress,,,a'],
  ])('may have %s', (_, text) => {
    expect(captureOf({ 'probes.csv': text })).toEqual(clean);
  });

  it("may lie in a node's folder", () => {
    const header = 'from,to,kind,result,address';
    const files = {
      'probes.csv': lines(header, 'a,b,pod,fail,10.0.0.2'),
      'nodes/a/probes.csv': lines(header, 'a,,egress,ok'),
    };
    expect(captureOf(files)).toEqual(clean);
  });
});

it('reads a CNI file that has the next prompt on its last line', () => {
  const read = (text) => captureOf({ 'nodes/a/cni/10.conf': text });
  expect(read('root@a:~# cat 10.conf\n{\n  "type": "flannel"\n}root@a:~# ')).toEqual(read('{"type":"flannel"}'));
});
