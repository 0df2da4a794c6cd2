# Installs the package from the directory `packages`, unless the switch has that version. It sets `package_differs`.
- name: Read the architecture and the installed version
  ansible.builtin.shell: dpkg --print-architecture && { dpkg --status ucentral-agent || true; }
  register: dpkg
  changed_when: false
  check_mode: false

- name: Find the package
  ansible.builtin.set_fact:
    package_files: "{{ query('fileglob', packages ~ '/ucentral-agent_*_' ~ dpkg.stdout_lines[0] ~ '.deb') }}"

- name: Check that there is one package
  ansible.builtin.assert:
    that: package_files | length == 1
    fail_msg: Keep one package for {{ dpkg.stdout_lines[0] }} in {{ packages }}
    quiet: true

- name: Compare the versions
  ansible.builtin.set_fact:
    package_differs: "{{ 'Status: install ok installed' not in dpkg.stdout_lines or wanted not in dpkg.stdout_lines }}"
  vars:
    wanted: "Version: {{ (package_files[0] | basename).split('_')[1] }}"

- name: Say what would be installed
  ansible.builtin.debug:
    msg: "{{ package_files[0] | basename }} would be installed"
  changed_when: true
  when: package_differs and ansible_check_mode

- name: Install the package
  when: package_differs and not ansible_check_mode
  vars:
    package_path: "{{ upload | default('/var/cache/ucentral-agent.deb') }}"
  block:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ package_files[0] }}"
        dest: "{{ package_path }}"
        mode: "0644"
      diff: false

    - name: Run dpkg
      ansible.builtin.command:
        argv: [dpkg, --install, "{{ package_path }}"]
      changed_when: true
