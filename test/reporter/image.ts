// Follows a Dockerfile without a container engine: each stage is a folder, and this machine stands in for its base image.
import { cpSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { Namespace } from '../lab/index.ts';
import { ROOT } from './fleet.ts';

export interface Image {
  /** The folder that holds the last stage's files. */
  root: string;
  entrypoint: string[];
  command: string[];
  /** The Debian packages that it would install. */
  packages: string[];
}

function instructionsOf(dockerfile: string): { keyword: string; rest: string }[] {
  const lines = readFileSync(join(ROOT, dockerfile), 'utf8').replaceAll('\\\n', '').split('\n');
  return lines.flatMap((line) => {
    const [, keyword, rest] = /^([A-Z]+) (.*)/.exec(line) ?? [];
    return keyword ? { keyword, rest } : [];
  });
}

const IGNORED = readFileSync(join(ROOT, '.dockerignore'), 'utf8').split('\n').filter(Boolean);

/** Knows the kinds of pattern that `.dockerignore` uses for folders: a path, a name at any depth, and an exception. */
function isInContext(path: string): boolean {
  const own = relative(ROOT, path);
  const isWithin = (inner: string, outer: string) => `${inner}/`.startsWith(`${outer}/`);
  const exceptions = IGNORED.filter((line) => line.startsWith('!')).map((line) => line.slice(1));
  if (exceptions.some((kept) => isWithin(own, kept) || isWithin(kept, own))) return true;
  return !IGNORED.some((line) => isWithin(own, line) || line === `**/${basename(path)}`);
}

export async function buildImage(namespace: Namespace, dockerfile: string, folder: string): Promise<Image> {
  const image: Image = { root: folder, entrypoint: [], command: [], packages: [] };
  let workdir = folder;

  function copy(words: string[]): void {
    const stage = /^--from=(.+)/.exec(words[0])?.[1];
    const [target, ...sources] = words.slice(stage ? 1 : 0).reverse();
    for (const source of sources) {
      const from = join(stage ? join(folder, stage) : ROOT, source);
      const to = join(
        target.startsWith('/') ? image.root : workdir,
        target,
        target.endsWith('/') && !statSync(from).isDirectory() ? basename(source) : '',
      );
      cpSync(from, to, { recursive: true, verbatimSymlinks: true, filter: stage ? undefined : isInContext });
    }
  }

  async function run(command: string): Promise<void> {
    if (command.startsWith('apt-get')) {
      image.packages.push(...(/--no-install-recommends ([^&]+)/.exec(command)?.[1].trim().split(' ') ?? []));
    } else if (command.startsWith('install ')) {
      const words = command.split(' ');
      await namespace.run(words.with(-1, join(image.root, words.at(-1))));
    } else if (command.startsWith('bash gather-programs.sh ')) {
      // The tests choose which Node runs the image, and no test uses IPVS.
      const [bash, script, target, ...programs] = command.split(/ +/).filter((word) => !/^(node|ipvsadm)$/.test(word));
      await namespace.run([bash, script, join(image.root, target), ...programs], { cwd: workdir });
    } else if (command.startsWith('npm ci')) {
      // No registry is in reach here. npm works out the install, and the repository's own packages stand in for it.
      rmSync(join(workdir, 'node_modules'), { force: true });
      await namespace.run(['sh', '-ec', `${command} --dry-run --offline`], { cwd: workdir });
      symlinkSync(join(ROOT, 'node_modules'), join(workdir, 'node_modules'));
    } else {
      if (!command.startsWith('npm ')) throw new Error(`This might write outside the image's folder: ${command}`);
      await namespace.run(['sh', '-ec', command], { cwd: workdir });
    }
  }

  for (const { keyword, rest } of instructionsOf(dockerfile)) {
    if (keyword === 'FROM') image.root = workdir = join(folder, / AS (\S+)/.exec(rest)?.[1] ?? 'last');
    else if (keyword === 'WORKDIR') workdir = join(image.root, rest);
    else if (keyword === 'COPY') copy(rest.split(' '));
    else if (keyword === 'RUN') await run(rest);
    else if (keyword === 'ENTRYPOINT') image.entrypoint = JSON.parse(rest);
    else if (keyword === 'CMD') image.command = JSON.parse(rest);
    mkdirSync(workdir, { recursive: true });
  }
  return image;
}

/** A command of the image, with its paths moved to where the image's files are. */
export function inImage(image: Image, command: string[]): string[] {
  return command.map((word) => (word.startsWith('/app/') ? join(image.root, word) : word));
}
