import { join } from 'node:path';
import { parseCniFile } from '../parse/cni-file.ts';
import { parseDriver, parseOffloads } from '../parse/devices.ts';
import { IncompleteError, lineOf, ParseError, unlessMasked } from '../parse/errors.ts';
import { defined, parseJson, unlessEmpty } from '../parse/json.ts';
import { withoutIptablesTables } from '../parse/nftables.ts';
import { parseMixedRoutes, routesOfFamily } from '../parse/routes.ts';
import { parseConntrackCount } from '../parse/settings.ts';
import { containsMask, maskedError } from '../parse/values.ts';
import { parseWireguard } from '../parse/wireguard.ts';
import { gauges as gaugesSchema } from '../schema/report.ts';
import type { CniFile, Collected, Gauges, NodeEntries } from '../wire/index.ts';
import { gatherFacts } from './cluster-folder.ts';
import { blaming, checkEntries, type Folder, listSubfolder, stemOf } from './files.ts';
import { addEntries, type Gathered, markUnknown, toCollected } from './merge.ts';
import { NODE_FILES, type NodeFile } from './node-files.ts';
import { parseAnyForm } from './other-forms.ts';
import { deviceInCommand, isFailure, isFiltered, outputOf } from './pasted.ts';

export interface CapturedNode {
  facts: Collected<NodeEntries>;
  gauges?: Gauges;
}

interface Output {
  /** Within the node's folder. */
  name: string;
  text: string;
  device?: string;
  /** It went through `grep` or the like. */
  isPartial?: boolean;
}

/** Settings by name. One that is not listed reads as unknown, so a part of the list misleads no rule. */
const READ_IN_PART = new Set(['sysctls', 'offloads', 'drivers']);

export function describeFile(fileName: string): NodeFile | undefined {
  const stem = stemOf(fileName);
  const [, option, device] = /^ethtool-([ik])\.(.+)$/.exec(stem) ?? [];
  if (!device) return NODE_FILES.get(stem.toLowerCase());
  if (option === 'i') return { parsers: { drivers: (text) => [parseDriver(device, text)] } };
  return { parsers: { offloads: (text) => [parseOffloads(device, text)] } };
}

function gather(gathered: Gathered, { name, text, device, isPartial }: Output, file: NodeFile): void {
  for (const [fact, parse] of Object.entries(file.parsers)) {
    try {
      if (isFailure(text)) throw new IncompleteError('it holds an error message, not the output');
      if (!file.mayBeEmpty && text.trim() === '') throw new IncompleteError('it is empty');
      if (isPartial && !READ_IN_PART.has(fact)) throw new IncompleteError('it is filtered, so entries may be missing');
      const entries = parseAnyForm<unknown[]>(fact, text, (form) => parse(form, device));
      checkEntries(fact, entries);
      addEntries(gathered, fact, entries);
    } catch (error) {
      if (error instanceof ParseError) error.line = lineOf(error, text.split('\n'));
      if (!(error instanceof IncompleteError)) throw error;
      markUnknown(gathered, fact, `${name}: ${error.message}`);
    }
  }
}

function readCniFile(name: string, text: string): CniFile[] {
  if (text.trim() !== '') parseJson(text);
  const file = parseCniFile(name, text);
  if (containsMask(JSON.stringify(file.config ?? {}))) throw maskedError();
  return [file];
}

function gatherCniFiles(gathered: Gathered, folder: Folder): void {
  for (const fileName of folder.files) {
    const name = fileName.replace(/\.txt$/i, '');
    // Container runtimes read these extensions and no others.
    if (!/\.(?:conf|conflist|json)$/.test(name)) continue;
    const path = join(folder.path, fileName);
    const file: NodeFile = { parsers: { cniFiles: (text) => readCniFile(name, text) }, mayBeEmpty: true };
    blaming(path, () => gather(gathered, { name: `cni/${name}`, text: outputOf(folder.read(fileName)) }, file));
  }
}

/** `ip route show table all` lists both families, so it can stand in for a missing `ip6-route`. */
function addMixedRoutes(facts: Collected<NodeEntries>, text: string | undefined): void {
  if (facts.routes6 || !Array.isArray(facts.routes) || text === undefined) return;
  const routes = unlessMasked(() => parseAnyForm('routes', text, (form) => parseMixedRoutes(form, 4)));
  const routes6 = routesOfFamily(routes ?? [], 6);
  if (routes6.length > 0) facts.routes6 = routes6;
}

/** A full `nft list ruleset` repeats the tables of iptables-nft. Without the iptables dump, it is the only copy. */
export function dropRepeatedTables(facts: Collected<NodeEntries>): void {
  if (!Array.isArray(facts.nftables)) return;
  const tablesOf = (dump: Collected<NodeEntries>['iptables']): Set<string> =>
    new Set(Array.isArray(dump) ? dump.map((chain) => chain.table) : []);
  const [ip, ip6] = [tablesOf(facts.iptables), tablesOf(facts.ip6tables)];
  facts.nftables = withoutIptablesTables(facts.nftables, ({ family, table }) =>
    (family === 'ip' ? ip : ip6).has(table),
  );
}

function gaugesOf(facts: Collected<NodeEntries>, texts: Map<string, string>, counted: Gauges): Gauges | undefined {
  const sysctl = Array.isArray(facts.sysctls) ? texts.get('sysctl') : undefined;
  const wireguard = Array.isArray(facts.wireguardPeers) ? texts.get('wg-show') : undefined;
  const gauges = defined({
    ...counted,
    conntrackCount: sysctl ? parseConntrackCount(sysctl) : counted.conntrackCount,
    handshakeAges: wireguard ? unlessEmpty(parseWireguard(wireguard).handshakeAges) : counted.handshakeAges,
  });
  return unlessEmpty(gauges);
}

/** What `podpath check --save` writes: a reporter's own facts and gauges. */
export const REPORTED_FILES = ['facts.json', 'gauges.json'];

function gatherReported(gathered: Gathered, folder: Folder): Gauges | undefined {
  const use = <Result>(name: string, read: (text: string) => Result): Result | undefined =>
    folder.files.includes(name) ? blaming(join(folder.path, name), () => read(outputOf(folder.read(name)))) : undefined;
  const reported: Gathered = new Map();
  use('facts.json', (text) => gatherFacts(reported, text));
  // A command's output beside it was put there later, by hand.
  for (const [name, fact] of reported) if (!gathered.has(name)) gathered.set(name, fact);
  return use('gauges.json', (text) => {
    const { data } = gaugesSchema.safeParse(parseJson(text));
    if (!data) throw new ParseError("these are not a reporter's gauges");
    return data;
  });
}

/** Undefined for a folder with nothing that podpath reads. */
export function readNodeFolder(folder: Folder): CapturedNode | undefined {
  const gathered: Gathered = new Map();
  const texts = new Map<string, string>();
  const counted: Gauges = {};
  for (const name of folder.files) {
    const file = describeFile(name);
    const stem = stemOf(name).toLowerCase();
    // Of one command saved as both JSON and text, the JSON comes first and is the one that is read.
    if (!file || texts.has(stem)) continue;
    const path = join(folder.path, name);
    blaming(path, () => {
      const pasted = folder.read(name);
      const text = outputOf(pasted);
      texts.set(stem, text);
      gather(gathered, { name, text, device: deviceInCommand(pasted), isPartial: isFiltered(pasted) }, file);
      if (text.trim() !== '' && !isFailure(text)) Object.assign(counted, file.gauges?.(text));
    });
  }
  Object.assign(counted, gatherReported(gathered, folder));
  gatherCniFiles(gathered, listSubfolder(folder, 'cni'));
  if (gathered.size === 0 && !unlessEmpty(counted)) return undefined;

  const facts = toCollected<NodeEntries>(gathered);
  addMixedRoutes(facts, texts.get('ip-route'));
  dropRepeatedTables(facts);
  return defined({ facts, gauges: gaugesOf(facts, texts, counted) });
}
