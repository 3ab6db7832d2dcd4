<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.haypile.Haypile</id>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>BSD-3-Clause</project_license>
  <name>Haypile</name>
  <summary>Back up and restore your files</summary>
  <summary xml:lang="de">Dateien sichern und wiederherstellen</summary>
  <summary xml:lang="fr">Sauvegarder et restaurer vos fichiers</summary>
  <description>
    <p>Haypile backs up your files from the tray to a USB drive or a server, encrypted. Search all backups as you type, open them in your file manager, and click to restore. It writes plain Borg repositories, so no backup ever needs Haypile to be restored.</p>
    <p xml:lang="de">Haypile sichert Ihre Dateien im Hintergrund verschlüsselt auf ein USB-Laufwerk oder einen Server. Durchsuchen Sie alle Sicherungen, öffnen Sie sie im Dateimanager und stellen Sie Dateien per Klick wieder her. Haypile schreibt gewöhnliche Borg-Repositorys, die sich auch ohne Haypile wiederherstellen lassen.</p>
    <p xml:lang="fr">Haypile sauvegarde vos fichiers en arrière-plan, chiffrés, sur un disque USB ou un serveur. Cherchez dans toutes les sauvegardes, ouvrez-les dans le gestionnaire de fichiers et restaurez d’un clic. Haypile écrit des dépôts Borg ordinaires, qui se restaurent aussi sans lui.</p>
  </description>
  <launchable type="desktop-id">haypile.desktop</launchable>
  <provides>
    <binary>haypile</binary>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="0.1.0" date="2026-12-29"/>
  </releases>
</component>
