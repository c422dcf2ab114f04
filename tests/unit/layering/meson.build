test('layering', find_program('python3'), args: ['-B', files('layering_test.py')], suite: 'unit')
