// Sorts the files of a source into captures, collectors' reports and loose files.
import { basename, dirname } from 'node:path';
import { UNRELATED } from '../capture/cluster-folder.ts';
import { parseCommand } from '../capture/command.ts';
import { blaming, CaptureError, decodeText, type Folder, memoryFolder } from '../capture/files.ts';
import { describeFile, REPORTED_FILES } from '../capture/node-folder.ts';
import { CHATTER, linesOf } from '../capture/pasted.ts';
import { type Report, reportMarkedBy } from './collectors.ts';
import type { Ledger } from './ledger.ts';
import { type Budget, LimitError } from './limits.ts';
import { type InputFile, labelOf, type Tree } from './sources.ts';
import { type Piece, type Shell, splitPaste } from './split.ts';

export interface Layouts {
  captures: Folder[];
  pieces: Piece[];
}

const PROBES_FILE = String.raw`probes(?:\.[ct]sv)?(?:\.(?:txt|json|log|out)){0,2}`;
const IN_CAPTURE = new RegExp(`^(|.*?/)(?:cluster/[^/]+|nodes/[^/]+/.+|${PROBES_FILE})$`, 'i');
const READ_BY_NAME = new RegExp(`^(?:cluster/[^/]+|nodes/[^/]+/cni/[^/]+|(?:nodes/[^/]+/)?${PROBES_FILE})$`, 'i');

function hasCapturesName(path: string): boolean {
  return (
    READ_BY_NAME.test(path) ||
    (/^nodes\/[^/]+\/[^/]+$/i.test(path) &&
      (describeFile(basename(path)) !== undefined || REPORTED_FILES.includes(basename(path))))
  );
}

/** The folders above a path, the deepest first, each with its closing slash. */
function foldersAbove(path: string): string[] {
  return [...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1)).reverse(), ''];
}

class Sorter {
  readonly pieces: Piece[] = [];
  readonly #tree: Tree;
  readonly #budget: Budget;
  readonly #ledger: Ledger;
  /** The files of one folder or report are taken to come from one machine, unless they say otherwise. */
  readonly #shells = new Map<string, Shell>();
  readonly #unread = new Map<string, { count: number; what: string }>();

  constructor(tree: Tree, budget: Budget, ledger: Ledger) {
    this.#tree = tree;
    this.#budget = budget;
    this.#ledger = ledger;
  }

  addToReport(file: InputFile, { root, name, commandOf }: Report): void {
    const typed = commandOf(file.path.slice(root.length));
    const text = typed === undefined ? undefined : this.#textOf(file);
    if (typed === undefined || text === undefined) {
      this.skip(root, `of ${name}`);
      return;
    }
    // Cilium's tool may put the command above the output as a heading, and the output in a fence.
    const isFrame = (line: string, index: number): boolean =>
      CHATTER.test(line) || (index === 0 && line.startsWith('# ') && !line.includes('Generated'));
    const lines = linesOf(text).map((line, index) => (isFrame(line, index) ? '' : line));
    const shell = this.#shellOf(root, { isNode: true });
    this.pieces.push({
      source: labelOf(this.#tree, file.path),
      shell,
      command: parseCommand(typed),
      lines,
      firstLine: 1,
    });
  }

  /** `host` is the node whose folder the file lies in. */
  addLoose(file: InputFile, host?: string): void {
    const source = labelOf(this.#tree, file.path);
    const text = this.#textOf(file);
    if (text === undefined) return;
    const shell = this.#shellOf(dirname(file.path), host ? { host, isNode: true } : {});
    const caption = file.path || basename(source);
    const { pieces, proseLines } = splitPaste(text, { source, shell, caption }, () =>
      this.#budget.spend('outputs', 1, source),
    );
    for (const piece of pieces) this.pieces.push(piece);
    if (proseLines > 0)
      this.#ledger.passOver({ source }, `${proseLines} ${proseLines === 1 ? 'line' : 'lines'} of prose`);
    else if (pieces.length === 0) this.#ledger.passOver({ source }, 'it is empty');
  }

  skip(folder: string, what: string): void {
    const key = `${folder}\0${what}`;
    this.#unread.set(key, { what, count: (this.#unread.get(key)?.count ?? 0) + 1 });
  }

  /** A report has thousands of files, so those that were not read are counted, not listed. */
  finish(): void {
    for (const [key, { count, what }] of this.#unread) {
      const source = labelOf(this.#tree, key.split('\0')[0] ?? '');
      this.#ledger.passOver({ source }, `${count} other ${count === 1 ? 'file' : 'files'} ${what}`);
    }
  }

  #shellOf(folder: string, fresh: Shell): Shell {
    const shell = this.#shells.get(folder) ?? fresh;
    this.#shells.set(folder, shell);
    return shell;
  }

  #textOf({ path, bytes }: InputFile): string | undefined {
    const source = labelOf(this.#tree, path);
    try {
      return (
        bytes &&
        this.#budget.admit(
          blaming(source, () => decodeText(bytes())),
          source,
        )
      );
    } catch (error) {
      // A file that was asked for by name must be read. One that merely lies in a folder need not be.
      if (path === '' || error instanceof LimitError || !(error instanceof CaptureError)) throw error;
      this.#ledger.passOver({ source }, error.message.replace(`${source}: `, ''));
      return undefined;
    }
  }
}

export function sortFiles(tree: Tree, budget: Budget, ledger: Ledger): Layouts {
  const reports = new Map(
    tree.files.flatMap(({ path }) => reportMarkedBy(path) ?? []).map((report) => [report.root, report]),
  );
  const reportOf = (path: string): Report | undefined =>
    foldersAbove(path).flatMap((root) => reports.get(root) ?? [])[0];
  const roots = new Set(
    tree.files.flatMap(({ path, bytes }) => (bytes && !reportOf(path) ? (IN_CAPTURE.exec(path)?.[1] ?? []) : [])),
  );
  const captures = new Map<string, Map<string, () => string>>();
  const sorter = new Sorter(tree, budget, ledger);

  for (const file of tree.files) {
    const { path, bytes } = file;
    const report = reportOf(path);
    const [root, inner] = foldersAbove(path)
      .filter((folder) => roots.has(folder))
      .reverse();
    const within = path.slice(root?.length);
    if (report) sorter.addToReport(file, report);
    else if (!bytes) sorter.skip('', 'of logs or pictures');
    else if (root === undefined) sorter.addLoose(file);
    else if (hasCapturesName(within)) {
      const source = labelOf(tree, path);
      const read = (): string => {
        const text = budget.admit(decodeText(bytes()), source);
        return /^cluster\//i.test(within) ? budget.admitObjects(text, source) : text;
      };
      captures.set(root, (captures.get(root) ?? new Map()).set(within, read));
    } else if (inner !== undefined) sorter.skip(inner, 'of a capture within the capture');
    else if (UNRELATED.test(basename(path))) sorter.skip(root, 'with notes');
    else sorter.addLoose(file, /^nodes\/([^/]+)\//i.exec(within)?.[1]);
  }
  sorter.finish();
  return {
    captures: [...captures].map(([root, files]) => memoryFolder(labelOf(tree, root), files)),
    pieces: sorter.pieces,
  };
}
