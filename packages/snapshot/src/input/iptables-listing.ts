// `iptables -nvL`, which is all that an sos report has, rewritten as `iptables-save` would print it. A listing shows one
// table, and a missing table would read as missing rules, so it takes those of both `filter` and `nat`.
import { groupBy } from './lists.ts';
import type { Piece } from './split.ts';

/** A table is known by its built-in chains. A listing that lacks some of them is of single chains. */
const TABLES = new Map([
  ['FORWARD INPUT OUTPUT', 'filter'],
  ['INPUT OUTPUT POSTROUTING PREROUTING', 'nat'],
  ['FORWARD INPUT OUTPUT POSTROUTING PREROUTING', 'mangle'],
  ['OUTPUT PREROUTING', 'raw'],
]);

const CHAIN = /^Chain (\S+) \((?:policy ([A-Z]+) \d|\d+ references\))/;
const HEADER = /^(?:num +)? *pkts +bytes +target/;
const ADDRESS = String.raw`(!?[\da-f]*[.:][\da-f.:/]*)`;
const RULE = new RegExp(
  String.raw`^(?:\d+ )?\d+[KMGT]? \d+[KMGT]? (?:([A-Za-z]\S*) )?(!?[\w-]+) (?:-- )?(\S+) (\S+) ${ADDRESS} ${ADDRESS}(?: (.*))?$`,
);
const LONGEST_RULE = 1000;
const PROTOCOLS = new Map(Object.entries({ 0: 'all', 1: 'icmp', 6: 'tcp', 17: 'udp', 58: 'ipv6-icmp', 132: 'sctp' }));

type Rewrite = [listed: RegExp, saved: string];

const MATCHES: Rewrite[] = [
  [/^\/\* ([^"\\]*?) \*\//, '-m comment --comment "$1"'],
  [/^(tcp|udp|sctp) ([sd])pts?:([\d:]+)(?= (?![sd]pt|flags)|$)/, '-m $1 --$2port $3'],
  [/^multiport ([sd]?ports) ([\d:,]+)/, '-m multiport --$1 $2'],
  [/^(! )?ctstate ([A-Z,]+)(?= (?!ct)|$)/, '-m conntrack $1--ctstate $2'],
  [/^(! )?state ([A-Z,]+)/, '-m state $1--state $2'],
  [/^(mark|connmark) match (! )?(0x[\da-fx/]+)/, '-m $1 $2--mark $3'],
  [/^ADDRTYPE match (src|dst)-type (!?)([A-Z,]+)(?= (?!dst-type|limit)|$)/, '-m addrtype $2 --$1-type $3'],
  [/^(! )?match-set (\S+) ((?:src|dst|,)+)/, '-m set $1--match-set $2 $3'],
  [/^statistic mode random probability ([\d.]+)/, '-m statistic --mode random --probability $1'],
  [/^nfacct-name (\S+)/, '-m nfacct --nfacct-name $1'],
  [/^icmp ?type (\d+)/, '-m icmp --icmp-type $1'],
];

const TARGET_OPTIONS: Rewrite[] = [
  [/^MARK or (0x[\da-f]+)$/, '--set-xmark $1/$1'],
  [/^MARK xor (0x[\da-f]+)$/, '--set-xmark $1/0x0'],
  [/^MARK set (0x[\da-f]+)$/, '--set-xmark $1/0xffffffff'],
  [/^MARK xset (0x[\da-fx/]+)$/, '--set-xmark $1'],
  [/^(random(?:-fully)?)$/, '--$1'],
  [/^reject-with (\S+)$/, '--reject-with $1'],
  [/^$/, ''],
];

/** A match that nothing knows, so that the walk takes the rule's verdict as unknown. */
const UNREAD = '-m unlisted';

function rewritten(text: string, rewrites: Rewrite[]): [saved: string, rest: string] | undefined {
  for (const [listed, saved] of rewrites) {
    const [found] = listed.exec(text) ?? [];
    if (found !== undefined) return [found.replace(listed, saved), text.slice(found.length).trimStart()];
  }
  return undefined;
}

function option(flag: string, value: string, anything: RegExp): string {
  if (anything.test(value)) return '';
  const plain = value.replace(/^!/, '');
  const length = /^-[sd]$/.test(flag) && !plain.includes('/') ? `/${plain.includes(':') ? 128 : 32}` : '';
  return `${value.startsWith('!') ? '! ' : ''}${flag} ${PROTOCOLS.get(plain) ?? plain}${length}`;
}

function savedRule(chain: string, line: string): string | undefined {
  // Wide columns run into each other where a value is negated.
  const fields =
    line.length > LONGEST_RULE
      ? undefined
      : RULE.exec(
          line
            .trim()
            .replace(/\s+/g, ' ')
            .replace(/(\d)!(?=\d)/, '$1 !'),
        );
  if (!fields) return undefined;
  const [, target, protocol = '', inDevice = '', outDevice = '', source = '', destination = '', details = ''] = fields;
  const anyAddress = /^(?:0\.0\.0\.0|::)\/0$/;
  const words = [
    option('-s', source, anyAddress),
    option('-d', destination, anyAddress),
    option('-i', inDevice, /^\*$/),
    option('-o', outDevice, /^\*$/),
    option('-p', protocol, /^(?:0|all)$/),
  ];
  let rest = details.replace(/^\[goto\] ?/, '');
  for (let match = rewritten(rest, MATCHES); match; match = rewritten(rest, MATCHES)) {
    words.push(match[0]);
    rest = match[1];
  }
  const translation: Rewrite = [
    /^(?:(?:tcp|udp|sctp) )?to:(\S+)$/,
    `--to-${target === 'SNAT' ? 'source' : 'destination'} $1`,
  ];
  const [options] = rewritten(rest, [translation, ...TARGET_OPTIONS]) ?? [];
  const jump = target && `${details.startsWith('[goto]') ? '-g' : '-j'} ${target}`;
  return ['-A', chain, ...words, options === undefined && UNREAD, jump, options]
    .filter(Boolean)
    .join(' ')
    .replace(/ {2,}/g, ' ');
}

/** Undefined unless it is a whole table, listed with -n and -v. */
function savedTable(listing: readonly string[]): { table: string; lines: string[] } | undefined {
  const [chains, builtIn, rules]: [string[], string[], string[]] = [[], [], []];
  let chain = '';
  for (const line of listing.filter((text) => text !== '' && !text.startsWith('#') && !HEADER.test(text))) {
    const [, name, policy] = CHAIN.exec(line) ?? [];
    if (name) {
      chain = name;
      chains.push(`:${name} ${policy ?? '-'} [0:0]`);
      if (policy) builtIn.push(name);
      continue;
    }
    const rule = savedRule(chain, line);
    if (!rule) return undefined;
    rules.push(rule);
  }
  const table = TABLES.get(builtIn.sort().join(' '));
  return table ? { table, lines: [`*${table}`, ...chains, ...rules, 'COMMIT'] } : undefined;
}

export interface Listing {
  piece: Piece;
  file: string;
}

export function isListing({ piece: { lines, command }, file }: Listing): boolean {
  const isWhole = !command?.isFiltered && !command?.words.includes('security');
  return file.includes('tables') && isWhole && CHAIN.test(lines.find((line) => line !== '') ?? '');
}

/** One dump in place of the listings of each machine that has enough of them. The others stay as they are. */
export function joinListings(listings: readonly Listing[]): Listing[] {
  const ofMachines = [...groupBy(listings, ({ piece }) => piece.shell).values()];
  return ofMachines
    .flatMap((own) => [...groupBy(own, ({ file }) => file).values()])
    .flatMap((group) => {
      const tables = group.map(({ piece }) => savedTable(piece.lines));
      const byName = new Map(tables.flatMap((saved) => (saved ? [[saved.table, saved.lines]] : [])));
      const [first] = group;
      if (!first || !byName.has('filter') || !byName.has('nat')) return group;
      const dump = { ...first, piece: { ...first.piece, lines: [...byName.values()].flat() } };
      return [dump, ...group.filter((_, index) => !tables[index])];
    });
}
