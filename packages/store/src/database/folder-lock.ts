// PGlite lets two processes open one folder, and then loses rows. The lock is a listening socket in that folder: the
// kernel closes it however its process ends, so there is no timeout to wait for and no process id to mistake.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const LOCK_NAME = /^lock-[0-9a-f]+\.sock$/;

type Unlock = () => void;

function inUse(folder: string): Error {
  return new Error(
    `another podpath process is using ${folder}. Stop it, choose another PODPATH_DATA_DIR, or set DATABASE_URL to run several.`,
  );
}

async function listen(path: string): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen(path), 'listening');
  return server;
}

async function isHeld(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code !== 'ECONNREFUSED' && code !== 'ENOENT';
  } finally {
    socket.destroy();
  }
}

/** Listens first and looks for others after, so of two processes that start together at least one sees the other. */
async function lockWithSocket(folder: string, shortPath: string): Promise<Unlock> {
  const own = `lock-${randomBytes(6).toString('hex')}.sock`;
  const server = await listen(join(shortPath, own)).catch((error: NodeJS.ErrnoException) => {
    throw new Error(`PODPATH_DATA_DIR should be a local folder that podpath can write to (${folder}: ${error.code})`);
  });
  const unlock = (): void => {
    server.close();
    rmSync(join(folder, own), { force: true });
  };
  for (const other of readdirSync(folder).filter((name) => LOCK_NAME.test(name) && name !== own)) {
    if (await isHeld(join(shortPath, other))) {
      unlock();
      throw inUse(folder);
    }
    rmSync(join(folder, other), { force: true });
  }
  return unlock;
}

async function lockWithPipe(folder: string): Promise<Unlock> {
  const name = createHash('sha256').update(realpathSync.native(folder)).digest('hex');
  const server = await listen(`\\\\.\\pipe\\podpath-${name}`).catch(() => Promise.reject(inUse(folder)));
  return () => server.close();
}

export async function lockFolder(folder: string): Promise<Unlock> {
  if (process.platform === 'win32') return lockWithPipe(folder);
  // A socket's path may be only about 100 bytes long, so the folder is reached through a short link.
  const links = mkdtempSync(join(tmpdir(), 'podpath-'));
  try {
    symlinkSync(folder, join(links, 'd'));
    return await lockWithSocket(folder, join(links, 'd'));
  } finally {
    rmSync(links, { recursive: true });
  }
}
