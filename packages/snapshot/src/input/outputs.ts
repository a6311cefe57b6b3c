// Sorts the pieces of a paste by what they are, and reads those that tell of a node.
import { basename } from 'node:path';
import { CaptureError, memoryFolder } from '../capture/files.ts';
import { IFCONFIG_HEADER } from '../capture/ifconfig.ts';
import { type CapturedNode, readNodeFolder } from '../capture/node-folder.ts';
import { type Meaning, meaningOfCommand } from './by-command.ts';
import { splitByContent } from './by-content.ts';
import { isListing, joinListings, type Listing } from './iptables-listing.ts';
import type { Ledger, Origin } from './ledger.ts';
import type { Budget } from './limits.ts';
import { isElision } from './prose.ts';
import type { Piece } from './split.ts';
import { showsFailedTry } from './tries.ts';

export interface NodeOutput {
  piece: Piece;
  /** Its name in a capture's `nodes/NAME/`. */
  file: string;
  isPartial: boolean;
  /** It shows only the devices that are up. */
  omitsDevices: boolean;
  node: CapturedNode;
}

export interface Outputs {
  ofNodes: NodeOutput[];
  ofCluster: Piece[];
  probes: Piece[];
  probeTables: Piece[];
}

/** The capture reader names the file that it was given and the line within it. This gives the paste's own line. */
export function explain(error: unknown, piece: Piece, linesAbove: number): [Origin, reason: string] {
  if (!(error instanceof CaptureError)) throw error;
  const [, line, reason = error.message] = /^.*?(?:, line (\d+))?: (.*)$/s.exec(error.message) ?? [];
  return [{ source: piece.source, line: line ? piece.firstLine + Number(line) - 1 - linesAbove : piece.line }, reason];
}

function isBlank(piece: Piece): boolean {
  return piece.lines.every((line) => line === '');
}

function isPlainIfconfig({ command, lines }: Piece): boolean {
  const showsAll = command?.words[0] === 'ifconfig' && command.words.includes('-a');
  return !showsAll && IFCONFIG_HEADER.test(lines.find((line) => line !== '') ?? '');
}

function readNodeOutput(piece: Piece, meaning: Extract<Meaning, { kind: 'node' }>, ledger: Ledger): NodeOutput[] {
  const { file, device } = meaning;
  const isPartial = meaning.isPartial === true || piece.command?.isFiltered === true || piece.lines.some(isElision);
  // The capture reader takes the device of a narrowed table from the command above it.
  const command = device ? `$ bridge fdb show dev ${device}` : '$';
  const text = [command, ...piece.lines.map((line) => (isElision(line) ? '' : line))].join('\n');
  try {
    const node = readNodeFolder(memoryFolder('', new Map([[file, () => text]])));
    if (node) return [{ piece, file, isPartial, omitsDevices: isPlainIfconfig(piece), node }];
    ledger.passOver(piece, 'podpath does not read the output of this command');
  } catch (error) {
    if (isPartial) ledger.passOver(piece, `it is only a part of ${file}, and proves nothing absent`);
    else ledger.passOver(...explain(error, piece, 1));
  }
  return [];
}

function noteHostname({ shell, lines }: Piece): void {
  const line = lines.find((text) => text !== '') ?? '';
  const host = /^(?:Linux )?([\w.-]{1,253})(?: \d|$)/.exec(line)?.[1];
  if (host !== 'localhost') shell.host ??= host;
}

function meaningsIn(piece: Piece, ledger: Ledger, budget: Budget): { piece: Piece; meaning: Meaning }[] {
  const meaning: Meaning = piece.command ? meaningOfCommand(piece.command) : { kind: 'unknown' };
  if (meaning.kind !== 'unknown') return [{ piece, meaning }];
  if (showsFailedTry(piece.lines)) ledger.passOver(piece, 'it shows a failed try, but not its two ends', true);
  const name = piece.command?.words[0] === 'cat' ? (piece.command.words[1] ?? '') : piece.source;
  const found = splitByContent(piece, basename(name));
  // The piece itself was counted when it was cut.
  budget.spend('outputs', Math.max(0, found.length - 1), piece.source);
  return found;
}

export function sortPieces(pieces: readonly Piece[], ledger: Ledger, budget: Budget): Outputs {
  const outputs: Outputs = { ofNodes: [], ofCluster: [], probes: [], probeTables: [] };
  const listings: Listing[] = [];
  // A command that only opens a shell prints a banner at most.
  for (const { piece, meaning } of pieces
    .filter(({ command }) => command?.words.length !== 0)
    .flatMap((one) => meaningsIn(one, ledger, budget))) {
    if (meaning.kind === 'probe') outputs.probes.push(piece);
    else if (meaning.kind === 'probes-csv') outputs.probeTables.push(piece);
    else if (meaning.kind === 'hostname') noteHostname(piece);
    else if (meaning.kind === 'useless')
      ledger.passOver(piece, meaning.reason, meaning.isDoubt || showsFailedTry(piece.lines));
    // In a paste, a command with nothing below it is more often a mention than an empty table.
    else if (isBlank(piece) && !(piece.shell.isNode && meaning.kind === 'node'))
      ledger.passOver(piece, 'it has no output');
    else if (meaning.kind === 'node' && isListing({ piece, file: meaning.file }))
      listings.push({ piece, file: meaning.file });
    else if (meaning.kind === 'node') outputs.ofNodes.push(...readNodeOutput(piece, meaning, ledger));
    else if (meaning.kind === 'cluster') outputs.ofCluster.push(piece);
    else ledger.passOver(piece, 'it is no output that podpath knows');
  }
  for (const { piece, file } of joinListings(listings))
    outputs.ofNodes.push(...readNodeOutput(piece, { kind: 'node', file }, ledger));
  return outputs;
}
