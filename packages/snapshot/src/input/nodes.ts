// Adds the outputs of nodes to a capture. What the capture's own files hold always stands.
import { isDeepStrictEqual } from 'node:util';
import type { Capture, CapturedNode } from '../capture/index.ts';
import { addEntries, type Gathered, markUnknown, toCollected } from '../capture/merge.ts';
import { dropRepeatedTables } from '../capture/node-folder.ts';
import { defined, unlessEmpty } from '../parse/json.ts';
import type { NodeEntries } from '../wire/index.ts';
import { describeOrigin, type Ledger } from './ledger.ts';
import { groupBy, listOf } from './lists.ts';
import type { NodeOutput } from './outputs.ts';
import type { Places } from './place.ts';

/** Settings by name, of which each output may show a few. */
const ADDS_UP = /^(?:sysctl$|ethtool-)/;

/** The facts to which several files add, each with the field that tells its entries apart. */
const KEYS = new Map([
  ['sysctls', 'key'],
  ['offloads', 'device'],
  ['drivers', 'device'],
  ['cniFiles', 'name'],
]);

/** What the same commands tell when they run in a pod. */
function inPod(output: NodeOutput): NodeOutput | undefined {
  const { links, addresses, resolver } = output.node.facts;
  if (/^(?:pod|cilium)-/.test(output.file)) return output;
  if (output.file !== 'ip-addr' && output.file !== 'resolv.conf') return undefined;
  const facts = defined({ podLinks: links, podAddresses: addresses, podResolver: resolver });
  return { ...output, file: `pod-${output.file}`, node: { facts } };
}

function flawIn({ node }: NodeOutput): string | undefined {
  const facts = Object.values(node.facts);
  if (node.gauges || facts.some(Array.isArray)) return undefined;
  const [first] = facts;
  return first && 'notCollected' in first ? first.notCollected : 'it is empty';
}

/** Forms of one table that show more of it rank higher: `ip -d addr` above `ifconfig`, all tables above `route -n`. */
function detailOf({ piece, node: { facts } }: NodeOutput): number {
  const [routes, links] = [listOf(facts.routes ?? facts.routes6), listOf(facts.links)];
  const signs = [
    routes.some(({ table }) => table === 'local'),
    routes.some(({ abridged }) => !abridged),
    links.some(({ kind }) => kind),
    links.some(({ state }) => state),
    piece.command?.words[0]?.endsWith('-save'),
  ];
  return signs.filter(Boolean).length;
}

/** Of several outputs of one command, the one to believe. None, if they disagree and nothing says which is the later. */
function choose(rivals: NodeOutput[], ledger: Ledger): NodeOutput[] {
  const details = new Map(rivals.map((rival) => [rival, detailOf(rival)]));
  const most = [...details.values()].reduce((a, b) => Math.max(a, b));
  const best = rivals.filter((rival) => details.get(rival) === most);
  const last = best.at(-1);
  if (!last) return [];
  const isLater = ({ piece }: NodeOutput): boolean =>
    piece.source === last.piece.source &&
    piece.shell === last.piece.shell &&
    piece.shell.host !== undefined &&
    piece.command !== undefined;
  const dissent = best.find((rival) => !isLater(rival) && !isDeepStrictEqual(rival.node.facts, last.node.facts));
  for (const rival of rivals) {
    const other = describeOrigin((rival === last && dissent ? dissent : last).piece);
    if (dissent)
      ledger.passOver(rival.piece, `${other} has another ${rival.file} of the same node; keep the one that is current`);
    else if (rival !== last) ledger.passOver(rival.piece, `${other} has a later or fuller ${rival.file}`);
  }
  return dissent ? [] : [last];
}

/** A device that is down would be taken for one that is missing, so such an output gives only its addresses. */
function withoutShortDeviceList(output: NodeOutput, ledger: Ledger): NodeOutput {
  const { links, ...facts } = output.node.facts;
  if (!output.omitsDevices || !links) return output;
  ledger.passOver(output.piece, '`ifconfig` without -a hides devices, so only its addresses count; add `ip -d addr`');
  return { ...output, node: { ...output.node, facts } };
}

/** One device's details add to a whole list of devices. No other part of a table is of use. */
function usable(outputs: NodeOutput[], own: CapturedNode | undefined, ledger: Ledger): NodeOutput[] {
  const isSetting = (output: NodeOutput): boolean => ADDS_UP.test(output.file);
  const whole = outputs.filter((output) => !output.isPartial && !isSetting(output));
  const chosen = [...groupBy(whole, ({ file }) => file).values()]
    .flatMap((rivals) => choose(rivals, ledger))
    .map((output) => withoutShortDeviceList(output, ledger));
  const hasLinks = !own?.facts.links && chosen.some(({ node }) => Array.isArray(node.facts.links));
  const parts = outputs.filter((output) => output.isPartial || isSetting(output));
  const kept = parts.flatMap((output) => {
    const { links } = output.node.facts;
    if (isSetting(output)) return [output];
    if (hasLinks && Array.isArray(links)) return [{ ...output, node: { facts: { links } } }];
    ledger.passOver(output.piece, `it is only a part of ${output.file}, and proves nothing absent`);
    return [];
  });
  // `ip -6 route` comes last, and so replaces the IPv6 routes that `ip route show table all` gave.
  return [...chosen.sort((a, b) => Number(a.file === 'ip6-route') - Number(b.file === 'ip6-route')), ...kept];
}

function keyOf(fact: string, entry: unknown): unknown {
  return Reflect.get(entry as object, KEYS.get(fact) ?? '');
}

function addToNode(own: CapturedNode, name: string, outputs: NodeOutput[], ledger: Ledger): CapturedNode {
  const gathered: Gathered = new Map();
  const gauges = {};
  const held = new Map<string, unknown>(Object.entries(own.facts).filter(([, fact]) => Array.isArray(fact)));
  const isHeld = (fact: string, entries: unknown): boolean => {
    const existing = held.get(fact);
    if (!Array.isArray(existing) || !Array.isArray(entries)) return held.has(fact);
    // A capture's sysctl file is one listing, but its offloads and CNI files come a file at a time.
    if (!KEYS.has(fact) || fact === 'sysctls') return true;
    return entries.every((entry) => existing.some((other) => keyOf(fact, other) === keyOf(fact, entry)));
  };
  for (const { piece, file, node } of outputs) {
    const facts = Object.entries(node.facts);
    if (
      facts.some(([fact, entries]) => isHeld(fact, entries) && !/^(?:links|routes6)$/.test(fact)) ||
      (facts.length > 0 && facts.every((fact) => isHeld(...fact)))
    ) {
      ledger.passOver(piece, `the capture's own ${file} of ${name} stands`);
      continue;
    }
    for (const [fact, entries] of facts.filter((pair) => !isHeld(...pair))) {
      if (fact !== 'links' && !KEYS.has(fact)) gathered.delete(fact);
      if (Array.isArray(entries)) addEntries(gathered, fact, entries);
      else markUnknown(gathered, fact, entries.notCollected);
    }
    Object.assign(gauges, node.gauges);
    ledger.read(piece, file, name);
  }
  const added = Object.entries(toCollected<NodeEntries>(gathered)).map(([fact, entries]) => {
    if (!KEYS.has(fact) || !Array.isArray(entries)) return [fact, entries];
    const all = [...entries, ...((held.get(fact) as unknown[] | undefined) ?? [])];
    return [fact, [...new Map(all.map((entry) => [keyOf(fact, entry), entry])).values()]];
  });
  const facts = { ...own.facts, ...Object.fromEntries(added) };
  dropRepeatedTables(facts);
  return defined({ facts, gauges: unlessEmpty({ ...gauges, ...own.gauges }) });
}

export function addNodeOutputs(capture: Capture, outputs: readonly NodeOutput[], places: Places, ledger: Ledger): void {
  const placed = outputs.flatMap((found) => {
    const place = places.of(found.piece);
    const output = 'node' in place && place.inPod ? inPod(found) : found;
    const flaw = flawIn(found) ?? ('unknown' in place ? place.unknown : undefined);
    if (output && !flaw && 'node' in place) return [{ name: place.node, output }];
    ledger.passOver(found.piece, flaw ?? "it ran in a pod, so it does not show the node's own state");
    return [];
  });
  for (const [name, group] of groupBy(placed, (one) => one.name)) {
    const own = capture.nodes.get(name);
    const kept = usable(
      group.map(({ output }) => output),
      own,
      ledger,
    );
    if (kept.length > 0) capture.nodes.set(name, addToNode(own ?? { facts: {} }, name, kept, ledger));
  }
}
