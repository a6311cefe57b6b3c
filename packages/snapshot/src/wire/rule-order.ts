// kube-proxy writes its lists of services in a new order at each sync, and in another on each node. Two rules that no
// packet can both match mean the same in either order, so those are sorted. Every other rule stays where it is.

/** kube-proxy's chains that hold a rule for each service. A fix may count positions in any other chain. */
const SERVICE_LIST = /^KUBE-(SERVICES|NODEPORTS|EXTERNAL-SERVICES|PROXY-FIREWALL)$/;

const QUOTED = /"(?:[^"\\]|\\.)*"/g;
const PROTOCOL = /(?:^|(?<!!) )-p (tcp|udp|sctp)(?= )/;
const ONE_PORT = /(?<!!) --dport (\d+)(?= |$)/;
const ONE_ADDRESS = /(?:^|(?<!!) )-d ([\d.]+\/32|[\da-f:]+\/128)(?= )/;
/** These end the packet's way or leave its address and port alone. What another target does is not known. */
const KUBE_PROXY_TARGET = / -j (KUBE-(SVC|SVL|EXT|FW|XLB)-\w+|KUBE-MARK-MASQ|ACCEPT|DROP|REJECT( --reject-with \S+)?)$/;

interface Line {
  rule: string;
  port: string | undefined;
  address: string | undefined;
}

function toLine(rule: string): Line {
  const bare = rule.replace(QUOTED, '""');
  const [protocol, port] = [PROTOCOL.exec(bare)?.[1], ONE_PORT.exec(bare)?.[1]];
  const isForOnePort = protocol && port && KUBE_PROXY_TARGET.test(bare);
  return { rule, port: isForOnePort ? `${protocol} ${port}` : undefined, address: ONE_ADDRESS.exec(bare)?.[1] };
}

/** Sorts each unbroken run of lines that have a key. The sort is stable, so lines with one key keep their order. */
function sortRuns(lines: readonly Line[], keyOf: (line: Line) => string | undefined): Line[] {
  const runs: [key: string, line: Line][][] = [[]];
  for (const line of lines) {
    const key = keyOf(line);
    if (key === undefined) runs.push([['', line]], []);
    else runs.at(-1)?.push([key, line]);
  }
  return runs.flatMap((run) => run.sort(([a], [b]) => (a < b ? -1 : Number(a > b))).map(([, line]) => line));
}

/** A chain's rules, in an order that treats every packet as theirs does. */
export function inOneOrder(chain: string, rules: string[]): string[] {
  if (!SERVICE_LIST.test(chain)) return rules;
  // A rule for one port on any address overlaps the rules for that port on one address, so it parts their runs.
  const byPort = sortRuns(rules.map(toLine), ({ port }) => port);
  const stretches: Line[][] = [];
  for (const line of byPort) {
    const last = stretches.at(-1);
    if (line.port !== undefined && last?.[0]?.port === line.port) last.push(line);
    else stretches.push([line]);
  }
  return stretches.flatMap((lines) => sortRuns(lines, ({ address }) => address)).map(({ rule }) => rule);
}
