// What a pasted `ping`, `curl`, `nc`, `dig` or `nslookup` aimed at, and how it ended.
import { isIP } from 'node:net';
import { operandsOf } from '../capture/command.ts';
import { isFailure } from '../capture/pasted.ts';

/**
 * `refused`: the far end, or something on the way, said no. `unresolved`: the target's name was not found, so nothing was
 * sent. `no-such-name` and `server-failed` are a resolver's own answers.
 */
export type Outcome = 'ok' | 'fail' | 'lossy' | 'refused' | 'unresolved' | 'no-such-name' | 'server-failed';

export interface Try {
  protocol: 'icmp' | 'large' | 'tcp' | 'udp' | 'dns';
  /** A name or an address. For `dns`, the name that was looked up. */
  target: string;
  /** The address that the output shows for the target or, for `dns`, the resolver's. */
  address?: string;
  port?: number;
  /** Absent if the output does not say. */
  outcome?: Outcome;
  /** The program is not installed, so nothing was tried. */
  neverRan?: boolean;
}

type Reader = (args: string[], output: string) => Try;

/** Smaller pings fit through any tunnel, so they say nothing about the MTU. */
const LARGE_PING_BYTES = 1200;

const UNRESOLVED =
  /Could(?: not|n't) resolve|bad address|unable to resolve|Name or service not known|name resolution|unknown host|Resolving timed out|could not find host|getaddrinfo/i;
const NO_ANSWER = /timed? ?out|No route to host|(?:Network|Host) is unreachable|Host unreachable/i;

function firstOf(output: string, ...signs: [RegExp, Outcome][]): Outcome | undefined {
  return signs.find(([sign]) => sign.test(output))?.[1];
}

function addressIn(output: string, pattern: RegExp): string | undefined {
  const found = pattern.exec(output)?.[1];
  return found && isIP(found) ? found : undefined;
}

function pingOutcome(output: string): Outcome | undefined {
  if (UNRESOLVED.test(output)) return 'unresolved';
  // The sender's own device refused the size, so the network was never tried.
  if (/message too long|needs to be fragmented|Frag needed/i.test(output)) return undefined;
  const loss = /([\d.]{1,8})% (?:packet )?loss/.exec(output)?.[1];
  const hasReply = /bytes from |Reply from \S+ bytes/.test(output);
  if (/unreachable/i.test(output) && !hasReply) return 'fail';
  if (loss !== undefined) return Number(loss) === 0 ? 'ok' : Number(loss) === 100 ? 'fail' : 'lossy';
  if (hasReply) return 'ok';
  return /\^C|Request time/.test(output) ? 'fail' : undefined;
}

const ping: Reader = (args, output) => {
  const size = Number(/(?:^| )-[sl] ?(\d+)/.exec(args.join(' '))?.[1] ?? 0);
  return {
    protocol: size >= LARGE_PING_BYTES ? 'large' : 'icmp',
    target: operandsOf(args, /^-[a-zA-Z]*[cisIlMWwQ]$/).findLast((word) => !/^\d+$/.test(word)) ?? '',
    address: addressIn(output, /^(?:PING|Pinging) \S+ ?[([]([\da-f.:]+)[)\]]/m),
    outcome: pingOutcome(output),
  };
};

/** What curl and wget print around a body. */
const PROGRESS = /^(?:\*|Connecting to|writing to|--\d{4}|\s*% Total|\s*Dload|\s*\d+ +\d+ +\d+ ).*$/gm;

/** People write "(hangs)" where the body would be, so it must start like a page, like JSON, or be a status. */
const ANSWER =
  /^(?:<(?:!doctype|\?xml|html|head|body|title|h\d|div)\b|<p>.*<\/p>|\[?\s*\{\s*["}]|\[\s*["\]]|(?:[1-5]\d\d|ok|pong|healthy)(?:\n|$)|404 page not found)/i;

const HTTP_STATUS =
  /curl: \((?:22|35|52|60|1)\)|wget: server returned|^<? *HTTP\/[\d.]+ \d|awaiting response\.\.\. \d{3}|^'.*' saved$|^written to stdout/m;

function webOutcome(output: string): Outcome | undefined {
  const hasStatus = HTTP_STATUS.test(output);
  // A transfer that stalls after the connection opened may be the network's fault or the server's.
  const isConnected = hasStatus || /^\* Connected to |\.\.\. connected/m.test(output);
  const complaints = output.match(/(?:curl: \(\d+\)|^wget: |^\* |failed: |Resolving ).{0,300}/gm)?.join('\n') ?? '';
  const isCutShort = /\^C|exit code (?:28|130)\b|curl: \((?:18|28|56)\)|wget: download timed out/.test(output);
  if (hasStatus) return isCutShort ? undefined : 'ok';
  const known = firstOf(complaints, [UNRESOLVED, 'unresolved'], [/refused/i, 'refused'], [NO_ANSWER, 'fail']);
  if (known) return known === 'fail' && isConnected ? undefined : known;
  if (/curl: \(7\)/.test(output)) return 'refused';
  if (/curl: \(|^wget: /m.test(output)) return undefined;
  if (isCutShort) return isConnected ? undefined : 'fail';
  return ANSWER.test(output.replace(PROGRESS, '').trim()) && !/exit code/.test(output) ? 'ok' : undefined;
}

const web: Reader = (args, output) => {
  const operands = operandsOf(
    args,
    /^(?:-[a-zA-Z]*[mHoOXdwuTtA]|--(?:max-time|connect-timeout|header|output|cacert|timeout|tries|retry))$/,
  );
  const written = args.find((word) => /^https?:\/\//.test(word)) ?? operands[0] ?? args.at(-1) ?? '';
  const full = written.includes('://') ? written : `http://${written}`;
  const url = URL.canParse(full) ? new URL(full) : undefined;
  return {
    protocol: 'tcp',
    target: url?.hostname.replace(/[[\]]/g, '') ?? '',
    address:
      addressIn(output, /Trying \[?([\d.]+|[\da-f:]+(?=\]))/) ?? addressIn(output, /^Connecting to \S+ \(([\d.]+):/m),
    port: Number(url?.port) || undefined,
    outcome: args.some((word) => /^(?:-x|--proxy)/.test(word)) ? undefined : webOutcome(output),
  };
};

const connect: Reader = (args, output) => {
  const [target = '', port] = operandsOf(args, /^-(?:[a-z]*[wpsi]|Port)$/i);
  const isUdp = args.some((word) => /^-[a-z]*u[a-z]*$/.test(word) && !/^-computer/i.test(word));
  const outcome = firstOf(
    output,
    [UNRESOLVED, 'unresolved'],
    [/succeeded!|\) open$|^(?:Ncat: )?Connected to |TcpTestSucceeded +: True/m, 'ok'],
    [/refused/i, 'refused'],
    [NO_ANSWER, 'fail'],
    [/\^C|TcpTestSucceeded +: False/, 'fail'],
  );
  // nc calls a UDP port open whenever nothing answers.
  return {
    protocol: isUdp ? 'udp' : 'tcp',
    target,
    port: Number(port) || undefined,
    outcome: isUdp ? undefined : outcome,
  };
};

const lookUp: Reader = (args, output) => {
  const operands = operandsOf(args, /^-[tpW]$/).filter((word) => !/^(?:\+|(?:A|AAAA|SRV|IN|ANY)$)/i.test(word));
  const [target = '', second] = operands.filter((word) => !word.startsWith('@'));
  const asked = operands.find((word) => word.startsWith('@'))?.slice(1) ?? second;
  const outcome = firstOf(
    output,
    [/no servers could be reached/, 'fail'],
    [/status: NOERROR|^Name:\s|has (?:IPv6 )?address|^[\d.]{7,15}$/m, 'ok'],
    [/SERVFAIL/, 'server-failed'],
    [/NXDOMAIN|Non-existent/, 'no-such-name'],
    [/timed out|\^C|can't resolve '(?!\(null)/i, 'fail'],
  );
  const shown = addressIn(output, /^(?:;; SERVER: |Server:\s+|;; communications error to )([\da-f.:]+)/m);
  return { protocol: 'dns', target, address: asked ?? shown, outcome };
};

const READERS: [program: RegExp, Reader][] = [
  [/^ping/i, ping],
  [/^(?:curl|wget)$/i, web],
  [/^(?:dig|nslookup|host)$/i, lookUp],
];

/** Enough for the start and the end of any of these outputs. What lies between is a web page, or more of the same. */
const EDGE_LINES = 100;
const LONGEST_LINE = 500;

export function readTry([program = '', ...args]: string[], lines: readonly string[]): Try {
  const edges = lines.length > 2 * EDGE_LINES ? [...lines.slice(0, EDGE_LINES), ...lines.slice(-EDGE_LINES)] : lines;
  const output = edges.map((line) => line.slice(0, LONGEST_LINE)).join('\n');
  const found = (READERS.find(([name]) => name.test(program))?.[1] ?? connect)(args, output);
  if (!isFailure(output)) return found;
  return { ...found, outcome: undefined, neverRan: /not found|not recognized as/.test(output) };
}

const FAILED_TRY =
  /curl: \(\d+\)|^(?:wget|nc|Ncat): .*(?:timed? ?out|refused|No route|unreachable|bad address)|, [1-9][\d.]{0,7}% packet loss|no servers could be reached/i;

/** Whether output that is not read as a try holds the complaint of one. */
export function showsFailedTry(lines: readonly string[]): boolean {
  return lines.some((line) => FAILED_TRY.test(line.slice(0, LONGEST_LINE)));
}
