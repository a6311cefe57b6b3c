// Whatever people send, as one capture: pastes, loose files, archives, collectors' reports and captures themselves.
import { join } from 'node:path';
import { blaming, CaptureError, type Folder } from '../capture/files.ts';
import { parseProbesCsv } from '../capture/probes-csv.ts';
import { type Capture, readLayout } from '../capture/read.ts';
import { addClusterPieces } from './cluster.ts';
import { Directory } from './directory.ts';
import { sortFiles } from './layouts.ts';
import { describeOrigin, type InputAccount, Ledger } from './ledger.ts';
import { Budget, INPUT_LIMITS, type InputLimits } from './limits.ts';
import { addNodeOutputs } from './nodes.ts';
import { explain, sortPieces } from './outputs.ts';
import { Places } from './place.ts';
import { addProbes, type FoundProbe, probesInPieces } from './probes.ts';
import { openSource, type Source } from './sources.ts';
import type { Piece } from './split.ts';
import { parseSymptom } from './symptoms.ts';

export interface InputOptions {
  /** Each as `KIND:FROM[:TO]`. */
  symptoms?: readonly string[];
  limits?: InputLimits;
}

export interface Input {
  capture: Capture;
  account: InputAccount;
}

const MOST_REASONS = 5;

/** Captures of different nodes add up. Two of one node would be two moments, and no diagnosis is of both. */
function addCapture(capture: Capture, folder: Folder, ledger: Ledger): void {
  const { cluster, nodes, partial } = readLayout(folder);
  const facts = Object.keys(cluster).filter((fact) => !(fact in capture.cluster));
  if (facts.length > 0) ledger.read({ source: join(folder.path, 'cluster') }, facts.join(', '));
  capture.cluster = { ...cluster, ...capture.cluster };
  if (partial) capture.partial = [...(capture.partial ?? []), ...partial.filter((fact) => facts.includes(fact))];
  for (const [name, node] of nodes) {
    const earlier = capture.nodes.get(name);
    if (Object.keys(node.facts).some((fact) => fact in (earlier?.facts ?? {}))) {
      throw new CaptureError(`${folder.path}: another capture has the same facts of ${name}; diagnose one at a time`);
    }
    capture.nodes.set(name, { ...earlier, ...node, facts: { ...earlier?.facts, ...node.facts } });
    const collected = Object.entries(node.facts).filter(([, fact]) => Array.isArray(fact));
    if (collected.length > 0) ledger.read({ source: folder.path }, collected.map(([fact]) => fact).join(', '), name);
  }
}

function probesInTable(piece: Piece, directory: Directory, ledger: Ledger): FoundProbe[] {
  const nodeNamed = (name: string): string => directory.nodeCalled(name) ?? name.toLowerCase();
  try {
    const rows = blaming('probes', () => parseProbesCsv(piece.lines.join('\n'), nodeNamed));
    return rows.map((row) => ({ ...row, origin: piece }));
  } catch (error) {
    ledger.passOver(...explain(error, piece, 0), true);
    return [];
  }
}

function nothingToRead(names: string[], { passedOver }: InputAccount): CaptureError {
  const reasons = passedOver.slice(0, MOST_REASONS).map((item) => `\n  ${describeOrigin(item)}: ${item.reason}`);
  const advice = 'give it commands with their output, such as `kubectl get nodes -o wide` and `ip route`, or a capture';
  return new CaptureError(`${names.join(', ')}: there is nothing to read; ${advice}${reasons.join('')}`);
}

/**
 * Files under a capture's own names are read strictly, and their damage is a `CaptureError`. Everything else is read as
 * far as it can be for certain, and the account says what was left.
 */
export async function readInput(sources: readonly Source[], options: InputOptions = {}): Promise<Input> {
  const budget = new Budget(options.limits ?? INPUT_LIMITS);
  const ledger = new Ledger();
  const capture: Capture = { cluster: {}, nodes: new Map() };
  const names: string[] = [];
  const pieces: Piece[][] = [];
  for (const source of sources) {
    const tree = await openSource(source, budget, ledger);
    const layouts = sortFiles(tree, budget, ledger);
    for (const folder of layouts.captures) addCapture(capture, folder, ledger);
    names.push(tree.name);
    pieces.push(layouts.pieces);
  }

  const outputs = sortPieces(pieces.flat(), ledger, budget);
  for (const { lines, source } of outputs.ofCluster) budget.admitObjects(lines.join('\n'), source);
  addClusterPieces(capture, outputs.ofCluster, ledger);
  const directory = new Directory(capture);
  const places = new Places(directory, outputs.ofNodes);
  addNodeOutputs(capture, outputs.ofNodes, places, ledger);
  const probes = [
    ...probesInPieces(outputs.probes, places, directory, ledger),
    ...outputs.probeTables.flatMap((piece) => probesInTable(piece, directory, ledger)),
    ...(options.symptoms ?? []).map((symptom) => parseSymptom(symptom, directory)),
  ];
  addProbes(capture, probes, ledger);

  const { account } = ledger;
  if (capture.nodes.size === 0 && Object.keys(capture.cluster).length === 0) throw nothingToRead(names, account);
  return { capture, account };
}
