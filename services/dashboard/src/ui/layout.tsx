import { type ReactNode, useEffect } from 'react';
import { type Labels, labelTerms } from '../lib/labels.ts';

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · podpath`;
  }, [title]);
}

export function PageHead({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  useTitle(title);
  return (
    <div className="page-head">
      <h1>{title}</h1>
      {children}
    </div>
  );
}

export function Card({ title, tools, children }: { title: string; tools?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <section className="card">
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      <div className="body">{children}</div>
    </section>
  );
}

export function LabelChips({ labels }: { labels: Labels }): ReactNode {
  return (
    <span className="chips">
      {labelTerms(labels).map((term) => (
        <span className="chip" key={term}>
          {term}
        </span>
      ))}
    </span>
  );
}

/** The engine's text, in which backticks mark code. */
export function Prose({ text }: { text: string }): ReactNode {
  return text.split('`').map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part));
}
