# Turns the installed agent on as a SONiC feature, unless it is. It sets `feature_differs`.
- name: Check the feature
  ansible.builtin.command: ucentral-agent doctor --json
  register: doctor
  changed_when: false
  failed_when: "'\"checks\"' not in doctor.stdout"
  check_mode: false

- name: Read the verdict
  ansible.builtin.set_fact:
    feature_differs: "{{ (doctor.stdout | from_json).checks | selectattr('name', '==', 'feature') | map(attribute='result') | list != ['ok'] }}"

- name: Say that the feature would be enabled
  ansible.builtin.debug:
    msg: The feature ucentral would be enabled, and the configuration saved
  changed_when: true
  when: feature_differs and ansible_check_mode

- name: Enable the feature, and save the configuration
  ansible.builtin.shell: |
    set -e
    ucentral-agent package register
    config feature state ucentral enabled
    config feature autorestart ucentral enabled
    config save -y
  changed_when: true
  when: feature_differs and not ansible_check_mode
