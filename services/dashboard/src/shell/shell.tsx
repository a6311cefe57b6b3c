import { useMutation } from '@tanstack/react-query';
import { LogOut, Moon, Sun } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link, NavLink, Outlet, ScrollRestoration } from 'react-router';
import { ApiError, request } from '../api/client.ts';
import { forgetKey, isSession, storedKey, useKey } from '../api/key.ts';
import { useMe } from '../api/queries.ts';
import { Failure } from '../ui/states.tsx';
import { OutageNotice } from './outage.tsx';
import { SignIn } from './sign-in.tsx';
import { Warnings } from './warnings.tsx';

function ThemeSwitch(): ReactNode {
  const [theme, setTheme] = useState(document.documentElement.dataset.theme);
  const other = theme === 'dark' ? 'light' : 'dark';
  function change(): void {
    document.documentElement.dataset.theme = other;
    localStorage.setItem('podpath.theme', other);
    setTheme(other);
  }
  const label = `Switch to the ${other} theme`;
  return (
    <button type="button" className="quiet" aria-label={label} title={label} onClick={change}>
      {theme === 'dark' ? <Sun /> : <Moon />}
    </button>
  );
}

/** Only the service can end a session, so the page stays signed in until it has. */
async function signOut(): Promise<void> {
  if (isSession(storedKey())) await request('POST', '/auth/logout', undefined, null).catch(ignoreEnded);
  forgetKey();
}

function ignoreEnded(error: unknown): void {
  if (!(error instanceof ApiError && error.status === 401)) throw error;
}

function Account(): ReactNode {
  const leaving = useMutation({ mutationFn: signOut });
  const me = useMe().data;
  return (
    <>
      <Failure error={leaving.error} />
      <span className="account">
        {me && `${me.actor.type === 'person' ? me.actor.name : me.org.name} · ${me.role}`}
      </span>
      <button type="button" className="quiet" aria-label="Sign out" title="Sign out" onClick={() => leaving.mutate()}>
        <LogOut />
      </button>
    </>
  );
}

/** Signing in happens at whatever address was opened, so a link from an alert still leads to its incident. */
export function Shell(): ReactNode {
  const key = useKey();
  return (
    <>
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <header className="top" key={key}>
        <Link className="brand" to="/">
          <img src="/favicon.svg" alt="" width={22} height={22} />
          podpath
        </Link>
        <nav aria-label="Main">
          {key && (
            <>
              <NavLink to="/">Fleet</NavLink>
              <NavLink to="/incidents">Incidents</NavLink>
              <NavLink to="/silences">Silences</NavLink>
              <NavLink to="/exceptions">Exceptions</NavLink>
              <NavLink to="/availability">Availability</NavLink>
              <NavLink to="/diagnose">Diagnose</NavLink>
              <NavLink to="/setup">Set-up</NavLink>
            </>
          )}
          <a href="/docs">Docs</a>
        </nav>
        <div className="tools">
          {key && <Account />}
          <ThemeSwitch />
        </div>
      </header>
      <main id="main">
        <OutageNotice />
        {key && <Warnings />}
        {key ? <Outlet key={key} /> : <SignIn />}
      </main>
      <ScrollRestoration />
    </>
  );
}
