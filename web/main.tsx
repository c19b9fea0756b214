// The page's entry: starts the session and draws it whenever its state changes.
import { render } from 'preact';
import { App } from './components/app.js';
import { Session } from './state/session.js';
import './styles/index.css';

const container = document.getElementById('app')!;
const session = new Session((state) => render(<App state={state} session={session} />, container));
session.start();
