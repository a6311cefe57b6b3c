// Kubernetes objects that came outside a capture's `cluster/` folder.
import { readClusterFolder } from '../capture/cluster-folder.ts';
import { kubectlOperands, namespaceOf, selectsSome } from '../capture/command.ts';
import { memoryFolder } from '../capture/files.ts';
import type { Capture } from '../capture/index.ts';
import type { Ledger } from './ledger.ts';
import { explain } from './outputs.ts';
import { isElision } from './prose.ts';
import type { Piece } from './split.ts';

/** The output under a command that tells the capture reader all that the real one did, however that was typed. */
function textOf({ command, lines }: Piece): string {
  const namespace = command && namespaceOf(command.words);
  const isPartial = (command && selectsSome(command)) || lines.some(isElision);
  const options = [
    namespace && `-n ${namespace}`,
    command?.words.includes('--no-headers') && '--no-headers',
    isPartial && '| grep',
  ];
  const output = lines.map((line) => (isElision(line) ? '' : line));
  return [`$ kubectl get all ${options.filter(Boolean).join(' ')}`, ...output].join('\n');
}

/** kubectl calls every empty list a `List`, so the reader tells one of policies by its file's name. */
function fileNameOf({ command, source }: Piece, index: number): string {
  const kinds = command ? kubectlOperands(command.words)[1] : source.split('/').at(-1);
  return `${String(index).padStart(6, '0')}${/netpol|polic(?:y|ies)/i.test(kinds ?? '') ? '-policies' : ''}`;
}

/** Adds the facts that `capture` lacks. A piece that is damaged is passed over. */
export function addClusterPieces(capture: Capture, pieces: readonly Piece[], ledger: Ledger): void {
  const byName = new Map(pieces.map((piece, index) => [fileNameOf(piece, index), piece]));
  const folder = memoryFolder('', new Map([...byName].map(([name, piece]) => [name, () => textOf(piece)])));
  const given = new Map<string, Set<string>>();
  const damaged = new Set<string>();
  const { cluster, partial = [] } = readClusterFolder(folder, {
    onFact: (name, fact) => given.set(name, (given.get(name) ?? new Set()).add(fact)),
    onDamage(name, error) {
      const piece = byName.get(name);
      damaged.add(name);
      if (piece) ledger.passOver(...explain(error, piece, 1));
    },
  });

  const isNew = (fact: string): boolean => !Array.isArray(Reflect.get(capture.cluster, fact));
  for (const [name, piece] of byName) {
    const facts = [...(given.get(name) ?? [])];
    const added = facts.filter(isNew).map((fact) => (partial.includes(fact) ? `some ${fact}` : fact));
    if (added.length > 0) ledger.read(piece, added.join(', '));
    else if (facts.length > 0) ledger.passOver(piece, `the capture's cluster folder already has ${facts.join(', ')}`);
    else if (!damaged.has(name)) ledger.passOver(piece, 'it shows nothing that podpath reads; try `-o yaml`');
  }
  if (partial.some(isNew)) capture.partial = [...(capture.partial ?? []), ...partial.filter(isNew)];
  Object.assign(capture.cluster, Object.fromEntries(Object.entries(cluster).filter(([fact]) => isNew(fact))));
}
